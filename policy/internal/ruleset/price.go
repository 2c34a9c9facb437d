package ruleset

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/decimal"
)

// A Price says what a call spends: a field's value, or else a fixed sum.
type Price struct {
	Field   *cond.Field
	Divisor *decimal.Number // nil for 1
	Fixed   string
	// Currency, if the call has that field, must be one of Currencies, which are in lower case.
	Currency   *cond.Field
	Currencies []string
	// Wrappers let the amount stand inside an object, under one of these keys.
	Wrappers []*cond.Field
}

// CostPrice is what an event of the kind cost spends.
func CostPrice() *Price { return &Price{Field: cond.NewField("usd")} }

// Of returns the amount as decimal text. p may be nil.
func (p *Price) Of(s *cond.Subject) (string, cond.Unknown) {
	if p == nil {
		return "", cond.Unknown{Cause: cond.Unpriced}
	}
	if cause := p.checkCurrency(s); cause != cond.Known {
		return "", cond.Unknown{Field: p.Currency, Cause: cause}
	}
	if p.Field == nil {
		return p.Fixed, cond.Unknown{}
	}
	value := p.unwrap(s.Read(p.Field))
	switch {
	case value.Cause == cond.Absent && p.Fixed != "":
		return p.Fixed, cond.Unknown{}
	case value.Cause != cond.Known:
		return "", cond.Unknown{Field: p.Field, Cause: value.Cause}
	case value.Number() == nil:
		return "", cond.Unknown{Field: p.Field, Cause: cond.NotNumber}
	case p.Divisor == nil:
		text, _ := decimal.Text(value.Result)
		return text, cond.Unknown{}
	}
	var amount decimal.Number
	decimal.Divide(&amount, value.Number(), p.Divisor)
	return decimal.Format(&amount), cond.Unknown{}
}

func (p *Price) checkCurrency(s *cond.Subject) cond.Cause {
	if p.Currency == nil {
		return cond.Known
	}
	currency := s.Read(p.Currency)
	switch {
	case currency.Cause == cond.Absent:
		return cond.Known
	case currency.Cause != cond.Known:
		return currency.Cause
	case !slices.Contains(p.Currencies, strings.ToLower(strings.TrimSpace(currency.Str))):
		return cond.OtherCurrency
	}
	return cond.Known
}

func (p *Price) unwrap(value *cond.Value) *cond.Value {
	for _, key := range p.Wrappers {
		if inner := key.In(value.Raw); value.IsObject() && inner.Exists() {
			value = &inner
		}
	}
	return value
}

// Fields lists those that the price reads. p may be nil.
func (p *Price) Fields() []*cond.Field {
	if p == nil {
		return nil
	}
	return slices.DeleteFunc([]*cond.Field{p.Field, p.Currency}, func(f *cond.Field) bool { return f == nil })
}

func (p *Price) String() string {
	text := p.Fixed
	if p.Field != nil {
		text = p.Field.Path
		if p.Divisor != nil {
			text += " / " + decimal.Format(p.Divisor)
		}
		if p.Fixed != "" {
			text += ", or else " + p.Fixed
		}
	}
	if p.Currency != nil {
		text += " if " + p.Currency.Path + " is " + strings.Join(p.Currencies, " or ")
	}
	return text
}
