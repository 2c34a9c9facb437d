package redact_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

func ExampleFindPersonal() {
	fmt.Println(slices.Collect(redact.FindPersonal("Refund ana@shop.example to 4111 1111 1111 1111, order 4111 1111 1111 1112")))
	// Output: [email card]
}

var samples = map[string][]string{
	redact.Email:    {"ana.silva@example.com", `{"to":"j+news@mail.example.co.uk"}`, "Write to Ana <ana@example.de>.", "mailto:ana@shop.example", "ana@shop.example: hello"},
	redact.Phone:    {"(415) 555-0132", "at 415-555-0132.", "1-415-555-0132", "reach me on +44 20 7946 0958", "+14155550132", "+1 (415) 555-0132", `"phone": "4155550132"`, "Tel. 030 901820 11", "call me at 415.555.0132"},
	redact.SSN:      {"123-45-6789", "her SSN is 123456789", "social security number 123 45 6789", "ssn 123.45.6789", "row 1 123-45-6789", "123-45-6789 1980"},
	redact.Identity: {"passport number: X1234567", `"taxId": "12-3456789"`, "NINO AB 12 34 56 C", "cpf=529.982.247-25", "her driver's license no. is D1234567"},
	redact.Card: {
		"4111-1111-1111-1111", "4111111111111111", "pay with 5555555555554444 please", `"card": "378282246310005"`, "4111 1111 1111 1111 12/27", "Ana,4111111111111111,12/27", "-d number=4111111111111111", "[REDACTED:card]",
		"Ana,4111111111111111,Oslo", "| Ana | 4111111111111111 |", "VALUES (1, '4111111111111111')", `charge("4111111111111111")`, "Card:\n4111111111111111",
		"2026-10-01 4111-1111-1111-1111", "card 3056 930902 5904", "card 4222222222222", "card: 6205500000000000004", "card 4111.1111.1111.1111",
		"card[number]=4111+1111+1111+1111", "scans/4111-1111-1111-1111.png", "card 4111 1111 1111 1111 123", "GET /cards/4111111111111111/charges",
	},
	redact.IBAN: {"iban gb82west12345698765432", "GB82-WEST-1234-5698-7654-32", "QA58DOHB00001234567890ABCDEFG", "to DE89 3704 0044 0532 0130 00 today", "GB82WEST12345698765432", "BE68 5390 0754 7034 EUR 20"},
	"": {
		"git@github.com:acme/site.git", "ssh deploy@build.example.com", "logo@2x.png", "npm i react@18.2.0", "uses: actions/checkout@v4", "@types/node", "getty@tty1.service",
		"Author: Ana <ana@example.com>", "Co-Authored-By: Bot <bot@example.com>", "noreply@example.com", "1+ana@users.noreply.github.com", "y = w@x.transpose()",
		"postgres://app:pw@db.example.com/shop", "support@example.com", "humans@shop.example", "eu-billing@shop.example", "alice@example.com", "order 4111111111111111", "@pytest.mark.slow", "+@app.route",
		"customersupport@shop.example", "bookings@shop.example", "+1 800 275 0199", "[user]\n\tname = Ana\n\temail = ana@shop.example", `"author": {"name": "Ana",` + "\n" + `"email": "ana@shop.example"}`,
		"2026-10-01 09:00:00", "1790852400123", "1790852400123456", "123456789", "4155550132", "v10.200.3000", "192.168.100.200", "0.4111111111111111", "4111111111111111.5",
		`"id": 4111111111111111`, "550e8400-e29b-41d4-a716-446655440000", "42424242-4242-4242-a716-446655440000", "000-12-3456", "PO-123-45-6789", "100 200 3000", "2026-10-01T09:00:00+0200",
		"@@ -1,2 +1,3 @@\n+1790852400 12", "x = n+12345678901", "ISBN 978-3-16-148410-0", "DE89 3704 0044 0532 0130 01", "delta +1790852400", "iPhone 15",
		"1200 4111 1111 1111 1111 1300", "limbs{1, 4111111111111111, 2}", "size 4222222222222", "passport 0.7.0", "sin(1234567)", "x = sin 0.5", "wisconsin 53703-1234", "card 4111111111111111.5",
	},
}

func TestFind(t *testing.T) {
	for want, texts := range samples {
		for _, text := range texts {
			if got := strings.Join(slices.Collect(redact.FindPersonal(text)), " "); got != want {
				t.Errorf("%q: %q, want %q", text, got, want)
			}
		}
	}
}

// What stands on an earlier line hides nothing.
func FuzzFind(f *testing.F) {
	for _, texts := range samples {
		f.Add(texts[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		if found := slices.Collect(redact.FindPersonal(text + "\n123-45-6789")); !slices.Contains(found, redact.SSN) {
			t.Errorf("found only %q", found)
		}
	})
}

func TestPersonalDataIsFoundAlikeBeforeAndAfterStoring(t *testing.T) {
	values := map[string]string{
		`{"ssn":"123456789"}`:                       redact.SSN,
		`{"customer":{"taxSsn":123456789}}`:         redact.SSN,
		`{"card":4111111111111111}`:                 redact.Card,
		`{"card_id":["4111111111111111"]}`:          redact.Card,
		`{"name":"ssn","value":"123456789"}`:        redact.SSN,
		`{"passportNumber":"X1234567"}`:             redact.Identity,
		`{"card":"30569309025904"}`:                 redact.Card,
		`{"order_id":"4111111111111111"}`:           "",
		`{"amount":4111111111111111,"n":123456789}`: "",
	}
	for kind, texts := range samples {
		for _, text := range texts {
			values[event.TextArgs(text).JSON] = kind
		}
	}
	for raw, want := range values {
		stored := redact.StoredJSON(raw)
		for _, form := range []string{raw, stored} {
			if got := strings.Join(slices.Collect(redact.PersonalIn("", form)), " "); got != want {
				t.Errorf("%s: %q, want %q", form, got, want)
			}
		}
		isNumber := want != "" && want != redact.Email && want != redact.Phone
		if redact.HasNumberMarker(stored) != isNumber || isNumber && redact.KindsIn(stored) != nil {
			t.Errorf("%s became %s, with the secrets %v", raw, stored, redact.KindsIn(stored))
		}
	}
}

func ExampleNumberEndings() {
	fmt.Println(redact.NumberEndings(`{"to":"GB82 WEST 1234 5698 7654 32","ssn":"123-45-6789"}`))
	// Output: [iban ending in 5432]
}

func TestAMarkerAnnouncesNoOtherNumber(t *testing.T) {
	once := redact.Stored("123-45-6789 @123456789, 4111 1111 1111 1111 @4111111111111111")
	if twice := redact.Stored(once); twice != once {
		t.Errorf("%s became %s", once, twice)
	}
}

func TestHideNumbers(t *testing.T) {
	const text = "kim@shop.example, order 1234567890123456: ssn 123-45-6789, card 4539 1488 0343 6467, to GB82 WEST 1234 5698 7654 32."
	const want = "kim@shop.example, order 1234567890123456: ssn [REDACTED:ssn], card [REDACTED:card], to [REDACTED:iban]."
	if got := redact.String(text).String(); got != want {
		t.Errorf("got %s", got)
	}
}
