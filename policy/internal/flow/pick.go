package flow

import (
	"iter"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/redact"
)

// Identifiers are the terms of a text that are no plain words: its addresses, and whatever
// has a digit or a sign within it.
func Identifiers(text string) iter.Seq[Part] {
	return func(yield func(Part) bool) {
		for t := range termsOf(text) {
			if !isIdentifier(t.Text) {
				continue
			}
			parts := append(addressesAt(text, t), t.Part)
			for piece := range piecesOf(t.Text) {
				if isIdentifier(piece.Text) {
					parts = append(parts, piece)
				}
			}
			for _, part := range parts {
				if !yield(part) {
					return
				}
			}
		}
	}
}

func isIdentifier(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) })
}

// Names are the terms of a text that start with a capital, alone and in pairs.
func Names(text string) iter.Seq[Part] {
	return func(yield func(Part) bool) {
		before := ""
		for t := range termsOf(text) {
			if !startsWithCapital(t.Text) {
				before = ""
				continue
			}
			if !yield(t.Part) || before != "" && !yield(Part{Key: before + " " + t.Key}) {
				return
			}
			before = t.Key
		}
	}
}

// Lone returns the parts of a value that is one identifier or name, and nothing else.
func Lone(value string) []Part {
	const maxNameWords = 4
	if addresses := loneAddress(value); addresses != nil {
		return addresses
	}
	switch words := strings.Count(strings.TrimSpace(value), " ") + 1; {
	case strings.ContainsAny(strings.TrimSpace(value), "\t\n") || words > maxNameWords:
		return nil
	case words == 1:
		return slices.AppendSeq(Sought(value), Identifiers(value))
	}
	// Of "Kim Lee <kim@shop.example>" both parts count, and of a short sentence neither.
	var parts []Part
	for t := range termsOf(value) {
		if !startsWithCapital(t.Text) && !strings.Contains(value, "<"+t.Text+">") {
			return nil
		}
		parts = append(parts, addressesAt(value, t)...)
	}
	return slices.AppendSeq(parts, Names(value))
}

// Addresses are the places in a value to which something can be sent: e-mail addresses, links and
// their hosts, bank accounts, wallets and phone numbers. Any other identifier is one too if its
// name says that it is an account or a password, and so is whoever is named as the recipient.
func Addresses(leaf Leaf) []Part {
	var found []Part
	for _, plain := range Decodings(leaf.String()) {
		for t := range termsOf(plain) {
			found = append(found, addressesAt(plain, t)...)
		}
	}
	value := strings.TrimSpace(leaf.String())
	switch {
	case found != nil || leaf.Name == "" || Lone(value) == nil:
		return found
	case personName().MatchString(leaf.Name):
		return []Part{{Key: value, Text: value}}
	case addressName().MatchString(leaf.Name) && isIdentifier(value) && !notAddress().MatchString(value):
		return Sought(value)
	}
	return nil
}

// Mailboxes are the addresses in a value such as "Kim <kim@shop.example>, lee@shop.example", without
// the names beside them. Any other value stands as it is, so that no recipient is overlooked.
func Mailboxes(value string) []Part {
	list, err := mail.ParseAddressList(value)
	if err != nil {
		return []Part{{Key: value, Text: value}}
	}
	parts := make([]Part, len(list))
	for i, box := range list {
		parts[i] = Part{Key: strings.ToLower(box.Address), Text: box.Address}
	}
	return parts
}

func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var (
	personName  = pattern(`(?i)^(?:b?cc|recipients?|payee|beneficiary)(?:_?name)?$`)
	addressName = pattern(`(?i)^to$|recipient|payee|beneficiary|account|iban|phone|wallet|password`)
	notAddress  = pattern(`^\d{4}-\d\d-\d\d| `)
	email       = pattern(`^[\pL\pN._%+'-]+@[\pL\pN-]+(?:\.[\pL\pN-]+)+$`)
	// A file's name has a dot too, so a host without a scheme must end as hosts commonly do.
	bareHost = pattern(`(?i)^(?:www(?:\.[\pL\pN-]+){2,}|(?:\d{1,3}\.){3}\d{1,3}|(?:[\pL\pN-]+\.)+` +
		`(?:com|org|net|edu|gov|info|biz|io|ai|co|me|dev|app|xyz|top|site|online|ly|us|uk|de|fr|ch|eu|ru|cn|example))` +
		`(?::\d+)?(?:[/?#]|$)`)
	wallet = pattern(`^(?:0x[0-9A-Fa-f]{40}|bc1[a-z0-9]{25,60})$`)
	// These two may have spaces within them. The check digits are not tried, as a bank might not.
	iban = pattern(`^(?:[A-Za-z]{2}\d\d[A-Za-z0-9]{0,8}\d{7}[A-Za-z0-9]{0,19}|` +
		`[A-Z]{2}\d\d(?: [A-Z0-9]{4}){3,7}(?: \d{1,3})?)\b`)
	phone = pattern(`^(?:\+\d(?:[ .()-]{0,2}\d){7,14}|\d{3}[).-] ?\d{3}[.-]\d{4}|\d{4}(?:[ -]\d{4}){3})\b`)
)

func isEmail(text string) bool { return strings.Contains(text, "@") && email().MatchString(text) }

// addressesAt returns the addresses that start within a term of the text, the most exact first.
func addressesAt(text string, t term) []Part {
	if !isIdentifier(t.Text) {
		return nil
	}
	if at := strings.Index(t.Text, "://"); at > 0 {
		return linkParts(t.Text, t.Text[at+len("://"):])
	}
	if found := addressAt(text[t.start:], t.Text); found != nil {
		return found
	}
	// A name may stand before it, as in to:kim@shop.example.
	var found []Part
	offset := 0
	for piece := range piecesOf(t.Text) {
		offset += strings.Index(t.Text[offset:], piece.Text)
		found = append(found, addressAt(text[t.start+offset:], piece.Text)...)
		offset += len(piece.Text)
	}
	return found
}

// addressAt takes the text from where one of its terms starts.
func addressAt(text, first string) []Part {
	const maxNumberBytes = 48
	switch {
	case isEmail(first), len(first) > maxNumberBytes/2 && wallet().MatchString(first):
		return []Part{{Key: strings.ToLower(first), Text: first}}
	case strings.Contains(first, ".") && bareHost().MatchString(first):
		return linkParts(first, first)
	case len(first) < 2 || !strings.ContainsAny(first[:min(len(first), 3)], "0123456789"):
		return nil
	}
	text = text[:min(len(text), maxNumberBytes)]
	shape := iban
	if first[0] == '+' || isDigit(first[0]) {
		shape = phone
	}
	number := shape().FindString(text)
	if number == "" {
		return nil
	}
	compact := strings.Map(func(r rune) rune {
		if !isWordRune(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, number)
	return []Part{{Key: compact, Text: number}}
}

// linkParts returns a link, the link without its query, and its host: data may be added to each.
func linkParts(link, afterScheme string) []Part {
	afterScheme = strings.ToLower(afterScheme)
	host, rest := afterScheme, ""
	if end := strings.IndexAny(afterScheme, "/?#"); end >= 0 {
		host, rest = afterScheme[:end], afterScheme[end:]
	}
	host = strings.TrimPrefix(host[strings.LastIndexByte(host, '@')+1:], "www.")
	if host == "" {
		return nil
	}
	rest, _, _ = strings.Cut(rest, "#")
	path, _, _ := strings.Cut(rest, "?")
	var parts []Part
	keys := []string{host + strings.TrimRight(rest, "/"), host + strings.TrimRight(path, "/"), host}
	for _, key := range slices.Compact(keys) {
		parts = append(parts, Part{Key: key, Text: link})
	}
	return parts
}

// isHostOf reports the part of a link that is only its host.
func isHostOf(part Part) bool {
	return strings.Contains(part.Text, "/") && !strings.ContainsAny(part.Key, "/?")
}

// loneAddress returns the parts of a value that is one address and nothing else.
func loneAddress(value string) []Part {
	value = strings.TrimSpace(value)
	for t := range termsOf(value) {
		found := addressesAt(value, t)
		if found != nil && strings.Trim(value, "(/") == found[0].Text {
			return found
		}
		break
	}
	return nil
}

// Secrets are the credentials in a value. One that is a short word in small letters is
// left out, since it is as likely to be the project's name.
func Secrets(name, text string) []Part {
	const minPlainLetters = 12
	var found []Part
	// In JSON, a secret is spelt with escapes.
	if OpensStructure(text) && gjson.Valid(text) {
		for leaf := range Leaves(name, gjson.Parse(text)) {
			if len(leaf.String()) < len(text) {
				found = append(found, Secrets(leaf.Name, leaf.String())...)
			}
		}
		return found
	}
	for _, value := range redact.SecretValues(name, text) {
		if len(value) >= minPlainLetters || strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLower(r) }) {
			found = append(found, Part{Key: value, Text: value})
		}
	}
	return found
}
