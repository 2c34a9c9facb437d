package view

import (
	_ "embed" // the card
	"html/template"
	"io"

	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/internal/chart"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

//go:embed card.svg
var cardSource string

// A card is made to be shared, so it holds numbers and our own words only:
// nothing that was recorded.
type card struct {
	Title, Footer redact.Text
	Tone          history.Level
	Counts        policy.Counts
	Figures       []figure
	// Remark stands above the footer.
	Remark redact.Text
	// Doubt stands under the counts, and takes the green out of them.
	Doubt redact.Text
}

type figure struct{ Value, Label redact.Text }

func count(n int, label string) figure {
	return figure{Value: redact.String(words.Number(n)), Label: redact.String(label)}
}

// The card's layout, in pixels.
const (
	figuresInARow = 4
	figureWidth   = 148
	figureHeight  = 64
	// plainHeight is that of a card without figures.
	plainHeight = 246
)

// ReceiptCard draws a run's receipt as an SVG image.
func ReceiptCard(w io.Writer, r *history.Receipt) error {
	risky := 0
	for _, risk := range r.Risks {
		risky += risk.Count
	}
	c := card{
		Title:  redact.Const("Agent run receipt"),
		Footer: r.Recommendation.Text,
		Tone:   r.Recommendation.Level,
		Counts: r.Counts,
		Figures: []figure{
			count(r.Counts.Total, "calls"),
			count(len(r.Files.List)+r.Files.More, "files changed"),
			count(r.Failed, "failed"),
			count(risky, "risks"),
		},
	}
	if !r.FailedStage.IsZero() {
		c.Doubt = phrase.Doubt(r.FailedStage.String())
	}
	return c.write(w)
}

// SurveyCard draws a survey as an SVG image.
func SurveyCard(w io.Writer, s *history.Survey) error {
	counts := s.Receipt.Counts
	c := card{
		Title:  redact.Const("Agent report card"),
		Remark: mostObjectedTo(s.Habits),
		Footer: needForAPerson(counts),
		Counts: counts,
		Figures: []figure{
			count(counts.Total, "calls"),
			count(s.Receipt.Sessions, "sessions"),
			count(s.ActiveDays, "active days"),
			count(s.Receipt.Failed, "failed"),
			count(s.Habits.Commands, "commands"),
			count(s.Habits.Reads, "reads"),
			count(s.Habits.Writes, "writes"),
		},
	}
	if len(s.Damaged) > 0 {
		c.Doubt = surveyDoubt
	}
	if hour := s.Habits.BusiestHour; hour != nil {
		c.Figures = append(c.Figures, figure{Value: redact.Sprintf("%02d:00", *hour), Label: redact.Const("busiest hour")})
	}
	return c.write(w)
}

func (c card) write(w io.Writer) error {
	rows := (len(c.Figures) + figuresInARow - 1) / figuresInARow
	t, err := template.New("").Funcs(template.FuncMap{
		"number":        words.Number,
		"count":         words.Count,
		"stack":         chart.Stack,
		"left":          func(i int) int { return i % figuresInARow * figureWidth },
		"top":           func(i int) int { return i / figuresInARow * figureHeight },
		"figuresHeight": func() int { return rows * figureHeight },
		"height":        func() int { return plainHeight + rows*figureHeight },
	}).Parse(cardSource)
	if err != nil {
		return err
	}
	return t.Execute(w, c)
}
