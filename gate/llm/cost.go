package llm

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/policy/event"
)

// Prices are by a model's name, or by the start of names and a "*".
type Prices map[string]Price

// A Price is in US dollars for a million tokens. Those of the cache are the input's unless given.
type Price struct {
	Input      *float64 `yaml:"input"`
	Output     *float64 `yaml:"output"`
	CacheRead  *float64 `yaml:"cache_read"`
	CacheWrite *float64 `yaml:"cache_write"`
}

// ReadPrices reads a YAML or JSON file.
func ReadPrices(name string) (Prices, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	problem := event.Problem{
		Place: event.Place{File: name},
		Fix:   `give each model's dollars for a million tokens, as in "gpt-4.1*": {input: 2, output: 8, cache_read: 0.5}`,
	}
	var prices Prices
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(&prices); err != nil || len(prices) == 0 {
		problem.Cause = "this is not a list of prices"
		if err != nil {
			problem.Cause += ": " + strings.Join(strings.Fields(err.Error()), " ")
		}
		return nil, problem
	}
	for model, price := range prices {
		for _, amount := range price.amounts() {
			if amount == nil || *amount < 0 || math.IsNaN(*amount) || math.IsInf(*amount, 0) {
				problem.Cause = fmt.Sprintf("%q needs an input and an output price, and none below zero", model)
				return nil, problem
			}
		}
	}
	return prices, nil
}

// amounts are in the order of the counts in [event.Usage].
func (p Price) amounts() [4]*float64 {
	return [4]*float64{p.Input, p.Output, cmp.Or(p.CacheRead, p.Input), cmp.Or(p.CacheWrite, p.Input)}
}

// of prefers the model's own name, and then the longest pattern.
func (p Prices) of(model string) (Price, bool) {
	price, isPriced := p[model]
	for end := len(model); !isPriced && end >= 0; end-- {
		price, isPriced = p[model[:end]+"*"]
	}
	return price, isPriced
}

// costOf leaves out the amount for a model without a price, which a cap then cannot check.
func (p Prices) costOf(model string, usage event.Usage) event.Event {
	var args event.Object
	args.Text("model", model)
	if price, isPriced := p.of(model); isPriced {
		amounts := price.amounts()
		var millionths float64
		for i, tokens := range [4]int64{usage.Input, usage.Output, usage.CacheRead, usage.CacheWrite} {
			millionths += float64(tokens) * *amounts[i]
		}
		args.Raw("usd", strconv.FormatFloat(math.Round(millionths*1e3)/1e9, 'f', -1, 64))
	}
	return event.Event{Kind: event.Cost, Args: event.Args{JSON: args.String()}}
}

// checkBudget asks whether the request could leave even if it were free.
func (x *exchange) checkBudget() *guard.Refusal {
	if !x.config.Mode.Guards() || !x.guard.Wants(event.Cost) || x.endpoint.Use == wire.Counts {
		return nil
	}
	refusal := x.judge(x.config.Prices.costOf(x.model, event.Usage{}), guard.CannotAsk)
	if _, isPriced := x.config.Prices.of(x.model); refusal != nil && !isPriced {
		refusal.Fix = fmt.Sprintf("give the model %q a price with --prices", x.model)
	}
	return refusal
}

// charge records what an answer cost. Only the next request is stopped by a cap that this one has passed.
func (x *exchange) charge(answer *wire.Answer) *guard.Refusal {
	if x.config.Prices == nil && !x.guard.Wants(event.Cost) {
		return nil
	}
	model := x.model
	_, hasOwnPrice := x.config.Prices[answer.Model]
	_, isPriced := x.config.Prices.of(answer.Model)
	isAnother := answer.Model != "" && !strings.HasPrefix(answer.Model, model) // and not just a dated name of it
	if hasOwnPrice || isPriced && isAnother {
		model = answer.Model
	}
	return x.record(x.config.Prices.costOf(model, answer.Usage))
}

// bytesPerToken is on the dear side for English and code.
const bytesPerToken = 3

// estimate fills in for a provider that has not said what an answer used.
func estimate(answer *wire.Answer, sentBytes, minBytes int) event.Usage {
	usage := answer.Usage
	if usage.Input+usage.CacheRead+usage.CacheWrite == 0 {
		usage.Input = int64(sentBytes/bytesPerToken) + 1
	}
	written := 0
	for i := range answer.Parts {
		written += len(answer.Parts[i].Args.JSON)
	}
	usage.Output = max(usage.Output, int64(max(written, minBytes)/bytesPerToken))
	return usage
}
