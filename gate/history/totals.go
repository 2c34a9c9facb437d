package history

import (
	"github.com/cockroachdb/apd/v3"

	"github.com/agentgate/agentgate/policy/event"
)

// WriteTotals add up a run's writes, by what became of them.
type WriteTotals struct {
	Faked   Totals `json:"faked"`
	Real    Totals `json:"real"`
	Blocked Totals `json:"blocked"`
	Failed  Totals `json:"failed"`
}

// Totals count calls by what they do.
type Totals struct {
	Created int `json:"created"`
	Changed int `json:"changed"`
	Deleted int `json:"deleted"`
	Sent    int `json:"sent"`
	Spends  int `json:"spends"`
	// Spent is the sum of the prices, as a decimal number. Unpriced counts the spends that it lacks.
	Spent    string `json:"spent"`
	Unpriced int    `json:"unpriced"`
}

// Calls is how many there are in all.
func (t Totals) Calls() int { return t.Created + t.Changed + t.Deleted + t.Sent + t.Spends }

// TotalsOf adds up what [Run.Writes] returned.
func TotalsOf(writes []Write) *WriteTotals {
	none := Totals{Spent: "0"}
	all := &WriteTotals{Faked: none, Real: none, Blocked: none, Failed: none}
	for _, w := range writes {
		switch w.Outcome {
		case event.Faked:
			all.Faked.add(w)
		case event.Denied:
			all.Blocked.add(w)
		case event.Failed:
			all.Failed.add(w)
		default:
			all.Real.add(w)
		}
	}
	return all
}

func (t *Totals) add(w Write) {
	counts := map[Marker]*int{
		Creates: &t.Created, Changes: &t.Changed, Deletes: &t.Deleted, Sends: &t.Sent, Spends: &t.Spends,
	}
	*counts[w.Marker]++
	if !t.addPrice(w.Price) && w.Marker == Spends {
		t.Unpriced++
	}
}

// sumDigits is more than any honest amount has, and bounds the text of any other.
const sumDigits = 34

// addPrice takes a negative price for nothing, as a cap does.
func (t *Totals) addPrice(text string) bool {
	price, _, err := apd.NewFromString(text)
	if err != nil || price.NumDigits()+int64(max(price.Exponent, -price.Exponent)) > sumDigits {
		return false
	}
	if price.Negative {
		return true
	}
	sum, _, _ := apd.NewFromString(t.Spent) // it was written here
	if _, err := apd.BaseContext.WithPrecision(sumDigits).Add(sum, sum, price); err != nil {
		return false
	}
	t.Spent = sum.Text('f')
	return true
}
