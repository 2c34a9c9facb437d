package llm_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/agentgate/agentgate/gate/internal/web"
	"github.com/agentgate/agentgate/gate/llm"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/policy/event"
)

func endpointOf(index uint8) wire.Endpoint {
	return wire.EndpointOf(httptest.NewRequest(http.MethodPost, apis[int(index)%len(apis)].path, nil))
}

// wantRecordable fails for a part that the guard would not write.
func wantRecordable(t *testing.T, parts []wire.Part) {
	for _, p := range parts {
		for _, args := range []string{p.Args.JSON, p.Result.Args} {
			if args != "" && !event.IsObject(strings.ToValidUTF8(args, "\uFFFD")) {
				t.Fatalf("a part's arguments are %q", args)
			}
		}
	}
}

func FuzzARequestsMessagesAreWhereItSaysAndCanBeRecorded(f *testing.F) {
	for i, a := range apis {
		f.Add(uint8(i), a.request(a.user("Hi"), a.said("Où?"), a.call("c", listing), a.result("c", `{"a":"\u0062"}`)))
	}
	f.Fuzz(func(t *testing.T, index uint8, body string) {
		request, err := wire.ParseRequest(endpointOf(index), []byte(body))
		if err != nil {
			return
		}
		for _, m := range request.Messages {
			if !strings.HasPrefix(body[m.JSON().Index:], m.Raw()) { // compaction edits by that offset
				t.Fatalf("%s is not at %d", m.Place(), m.JSON().Index)
			}
			wantRecordable(t, m.Parts())
		}
	})
}

func FuzzAWholeAnswerCanBeRecorded(f *testing.F) {
	for i, a := range apis {
		f.Add(uint8(i), a.whole("Hi", "c", listing))
	}
	f.Fuzz(func(t *testing.T, index uint8, body string) {
		wantRecordable(t, wire.ParseAnswer(endpointOf(index), []byte(body)).Parts)
	})
}

func FuzzAStreamLosesNoByteAndHoldsEachCallBack(f *testing.F) {
	for i, a := range apis {
		f.Add(uint8(i), a.stream("Hi", "c", listing))
	}
	f.Fuzz(func(t *testing.T, index uint8, stream string) {
		assembler := wire.NewAssembler(endpointOf(index).Format)
		var raw strings.Builder
		waits := false
		for frame, err := range web.Frames(iotest.OneByteReader(strings.NewReader(stream)), len(stream)+1) {
			if err != nil {
				t.Fatal(err)
			}
			raw.Write(frame.Raw)
			step := assembler.Take(frame.Data)
			waits = waits || step.Holds || step.Ends && frame.Data != "[DONE]"
		}
		if raw.String() != stream {
			t.Fatalf("the frames are %q", raw.String())
		}
		answer := assembler.Finish()
		wantRecordable(t, answer.Parts)
		for _, p := range answer.Parts {
			if p.Kind == event.ToolCall && !p.IsHosted && !waits {
				t.Fatalf("the client got all of the call %+v", p.Part)
			}
		}
	})
}

func FuzzPricesAreWholeOrAnError(f *testing.F) {
	f.Add("'m-*': {input: 3, output: 15, cache_read: 0.3}")
	f.Add("m: {input: .nan, output: -1}")
	f.Fuzz(func(t *testing.T, text string) {
		prices, _ := llm.ReadPrices(newFile(t, text))
		for model, price := range prices {
			if isSound := *price.Input >= 0 && *price.Output >= 0; !isSound {
				t.Fatalf("%q costs %v and %v", model, *price.Input, *price.Output)
			}
		}
	})
}
