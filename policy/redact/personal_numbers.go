package redact

import (
	"regexp"
	"strings"

	"github.com/agentgate/agentgate/policy/redact/internal/ascii"
)

var (
	ssnWords  = pattern(`(?i)(?:\b|_)ssn|(?-i:[a-z]S)sn|social[ _-]?security`)
	cardShape = pattern(`^(?:(?:4\d|5[1-5]|2[2-7]|6[025]|35)\d\d(?:[ -]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5})\b`)
	// rareCardShape is that of any other card, and counts only straight after a word for a card.
	rareCardShape  = pattern(`^[2-6]\d{3}(?:(?:[ .+-]| {2}|%20)?\d{2,6}){2,4}\b`)
	uuidShape      = pattern(`^[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}\b`)
	cardWords      = pattern(`(?i)card|visa|amex|\b(?:cc|pan)(?:\b|_)`)
	endsInCardWord = pattern(`(?i)(?:(?:\b|_|credit|debit)cards?|visa|amex|\bcc|\bpan)` +
		`(?:[ _\[-]?(?:number|num|no))?[\s"'\\\]:=#/_-]+$`)
	// expiry follows a card's number in a row of a table.
	expiry = pattern(`^["']?[ ,;|\t]+["']?[01]\d[/,]\d\d`)
	// A number after one of otherNumberWords is no card's, whatever its check digit.
	otherNumberWords = pattern(`(?:(?i:(?:\b|_)(?:[gu]?u?ids?|at|ts|ns|no))|[a-z](?:Ids?|IDs?|At)|` +
		`(?i:time|timestamp|nanos|micros|amount|total|balance|price|size|bytes|count|offset|cursor|seed|nonce|` +
		`sequence|order|invoice|tracking|serial|trace|span|session|run|job|ticket|message|transaction|version|imei)s?)` +
		`(?i:[ _-]?(?:number|num))?[\s"'\\:=#]*$`)
	// anyCardLead is what else may come before a card's number that has no spaces.
	anyCardLead   = pattern(`(?i)[a-z]:? $|number[\]"'\\]* ?[:=] ?["'\\]*$|[(=] ?["']$`)
	nationalPhone = pattern(`^(?:1[ .-]?)?(?:\(?[2-9]\d\d\) ?|[2-9]\d\d-)[2-9]\d\d-\d{4}$`)
	// tollFree numbers in North America are a business's.
	tollFree   = pattern(`^1?8(?:00|33|44|55|66|77|88)\d{7}$`)
	phoneWords = pattern(`(?i)(?:phone|mobile|\b(?:tel|cell|fax|call(?: me| us| her| him)? (?:at|on)|whatsapp))\b` +
		`(?: number| no\.?| is|_number)*[\s"':=(+.]*$`)
)

const (
	minSSNBytes   = len("123456789")
	maxSSNBytes   = len("123-45-6789")
	minCardBytes  = 13
	maxCardDigits = 19
	// maxDigitsBytes leaves room for a card's number, its expiry and its code.
	maxDigitsBytes = 40
)

// numberAt reads the number that starts at text[start]. Its kind is empty unless it is a
// person's, for which a number of a common shape needs telling words before it.
func numberAt(text string, start int, withPhones bool) Span {
	found := Span{Start: start, End: numberEnd(text[:min(len(text), start+maxDigitsBytes)], start)}
	if first, _, _ := strings.Cut(text[start:found.End], " "); isSSN(first, "") {
		found.End = start + len(first) // another number may follow it
	}
	number := text[start:found.End]
	if len(number) < minDigitsInRow && !mayBeFirstGroup(text, found) {
		return found
	}
	runsIntoWord := found.End < len(text) && (ascii.IsAlnum(text[found.End]) || text[found.End] == '_')
	isApart := !runsIntoWord && standsAlone(text[:start])
	card := cardAt(text, found)
	identity := identityAt(text, start)
	switch line := lineBefore(text, start); {
	case isApart && isSSN(number, line):
		found.Kind = SSN
	case card != "":
		// Its expiry and its code may follow, and go with it.
		found.End = numberEnd(text, start+len(card))
		found.Kind = Card
	case identity.Kind != "":
		return identity
	case isApart && withPhones && isPhone(number, line, start == 1):
		found.Kind = Phone
	default:
		found.End = start + firstNumberLength(number)
	}
	return found
}

// firstNumberLength lets a personal number follow a date or a count, with a space
// between. A row of four-digit numbers stays whole, or some four of them would be a card.
func firstNumberLength(number string) int {
	first, rest, _ := strings.Cut(number, " ")
	second, _, _ := strings.Cut(rest, " ")
	if len(first) == len(second) && len(first) <= len("1234") {
		return len(number)
	}
	return len(first)
}

// numberEnd returns where a run of digits, with single separators between its
// groups, ends. "(415) 555-0132" has two marks in one place.
func numberEnd(text string, i int) int {
	for {
		i += ascii.Run(text[i:], ascii.IsDigit)
		separator := 0
		if strings.HasPrefix(text[i:], ") ") || strings.HasPrefix(text[i:], " (") {
			separator = 2
		} else if i < len(text) && ascii.IsOneOf(text[i], " -.)") {
			separator = 1
		}
		if separator == 0 || i+separator >= len(text) || !ascii.IsDigit(text[i+separator]) {
			return i
		}
		i += separator
	}
}

func isSSN(number, line string) bool {
	isGrouped := len(number) == maxSSNBytes && ascii.IsOneOf(number[3], " -.") && number[6] == number[3]
	if !isGrouped && len(number) != minSSNBytes {
		return false
	}
	digits := digitsOf(number)
	if len(digits) != minSSNBytes {
		return false
	}
	area, group, serial := digits[:3], digits[3:5], digits[5:]
	if area == "000" || area == "666" || area >= "900" || group == "00" || serial == "0000" {
		return false // never issued
	}
	return isGrouped && number[3] == '-' || line != "" && ssnWords().MatchString(line)
}

// kindOfNamedNumber says what personal number all of a value is, given its name.
func kindOfNamedNumber(name, value string) string {
	switch {
	case len(value) > maxDigitsBytes || countDigits(value) < minDigitsInRow:
		return ""
	case ascii.IsDigit(value[0]) && isSSN(value, name):
		return SSN
	case namesIdentity(name) && identityShape().FindString(value) == value:
		return Identity
	case validCard(rareCardShape(), value) == value && cardWords().MatchString(name):
		return Card
	}
	return ""
}

// mayBeFirstGroup reports four digits before a separator that only a card's number has.
func mayBeFirstGroup(text string, at Span) bool {
	return at.End-at.Start == len("1234") && at.End < len(text) && ascii.IsOneOf(text[at.End], " +%")
}

// validCard returns the number of some shape with which text starts, if its check digit holds.
func validCard(shape *regexp.Regexp, text string) string {
	card := shape.FindString(text[:min(len(text), maxDigitsBytes)])
	digits := digitsOf(strings.ReplaceAll(card, "%20", ""))
	rest := text[len(card):]
	isDecimal := len(rest) > 1 && rest[0] == '.' && ascii.IsDigit(rest[1]) || strings.Count(card, ".") == 1
	if len(digits) < minCardBytes || len(digits) > maxCardDigits || isDecimal || !passesLuhn(digits) {
		return ""
	}
	return card
}

// maxHeaderBytes is how far above a number the name of its column is looked for.
const maxHeaderBytes = 500

// cardAt returns the card's number with which a number in a text starts, if it does.
func cardAt(text string, at Span) string {
	rest, line := text[at.Start:], lineBefore(text, at.Start)
	if rest[0] < '2' || rest[0] > '6' || at.End-at.Start < len("1234") || ascii.IsOneOf(rest[2], " -.") {
		return ""
	}
	if card := validCard(rareCardShape(), rest); card != "" && endsInCardWord().MatchString(line) {
		return card
	}
	card := validCard(cardShape(), rest)
	isGrouped := digitsOf(card) != card
	isApart := standsAlone(text[:at.Start]) || isGrouped && strings.HasSuffix(line, "/")
	switch {
	case card == "", !isApart, uuidShape().MatchString(rest):
		return ""
	case isGrouped, len(text) == at.End-at.Start, expiry().MatchString(rest[len(card):]):
		return card
	case announcesOtherNumber(line):
		return ""
	case cardWords().MatchString(line), anyCardLead().MatchString(line), isCell(line):
		return card
	case strings.Contains(strings.ToLower(textBefore(text, at.Start, maxHeaderBytes)), "card"):
		return card
	}
	return ""
}

// isCell reports a line that is a row of a table or of SQL, with a name in it.
func isCell(line string) bool {
	cells := strings.TrimRight(line, ` '"`)
	return cells != "" && ascii.IsOneOf(cells[len(cells)-1], ",;|\t") && ascii.Has(cells, ascii.IsLetter) &&
		!strings.ContainsAny(cells, "{[")
}

// announcesOtherNumber reports a name, or the end of a line, that promises an id, a time
// or an amount.
func announcesOtherNumber(text string) bool {
	at := otherNumberWords().FindStringIndex(text)
	return at != nil && !cardWords().MatchString(text[max(0, at[0]-len("card ")):])
}

// isPhone looks at a number and the line before it, which may be the text's first character.
func isPhone(number, line string, afterFirstCharacter bool) bool {
	digits := digitsOf(number)
	if len(digits) < 9 || len(digits) > 15 || tollFree().MatchString(digits) {
		return false
	}
	// A plus also starts an added line of a diff, and a positive number.
	if before, ok := strings.CutSuffix(line, "+"); ok && number[0] != '0' && !strings.Contains(number, ".") {
		startsWord := before != "" && standsAlone(before) && (digits != number || len(digits) > 10)
		if len(digits) >= 10 && (startsWord || afterFirstCharacter) {
			return true
		}
	}
	return nationalPhone().MatchString(number) || phoneWords().MatchString(line)
}

func digitsOf(number string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, number)
}

func countDigits(text string) (n int) {
	for i := range len(text) {
		if ascii.IsDigit(text[i]) {
			n++
		}
	}
	return n
}

func passesLuhn(digits string) bool {
	sum := 0
	for i := range len(digits) {
		d := int(digits[len(digits)-1-i]-'0') << (i % 2)
		sum += d/10 + d%10
	}
	return sum%10 == 0
}
