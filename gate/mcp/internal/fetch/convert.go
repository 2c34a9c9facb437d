package fetch

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/html"
)

// A Format is the form in which a page of HTML is returned.
type Format string

// The formats.
const (
	Markdown Format = "markdown"
	Text     Format = "text"
	HTML     Format = "html"
)

func convert(page string, base *url.URL, format Format) (string, error) {
	if format == HTML {
		return page, nil
	}
	document, err := html.Parse(strings.NewReader(page))
	if err != nil {
		return "", err
	}
	c := &converter{base: base, isMarkdown: format == Markdown}
	c.children(document)
	return c.out.String(), nil
}

var (
	unseenElements    = []string{"head", "script", "noscript", "style", "template", "svg", "iframe", "object"}
	paragraphElements = []string{"p", "blockquote", "table", "ul", "ol", "dl", "hr", "section", "article", "figure"}
	lineElements      = []string{"div", "br", "tr", "dt", "dd", "header", "footer", "nav", "main", "aside", "form"}
	emphasis          = map[string]string{"strong": "**", "b": "**", "em": "*", "i": "*", "code": "`"}
)

// A converter writes what a reader of the page would see.
type converter struct {
	base       *url.URL
	isMarkdown bool
	out        strings.Builder
	// gap is the white space that is owed before the next word, and opening the marks that then follow it.
	gap, opening string
}

// separate widens the gap: a space, a line break or an empty line.
func (c *converter) separate(gap string) {
	if c.gap == "" || strings.Count(gap, "\n") > strings.Count(c.gap, "\n") {
		c.gap = gap
	}
}

func (c *converter) word(text string) {
	if c.out.Len() > 0 {
		c.out.WriteString(c.gap)
	}
	c.out.WriteString(c.opening + text)
	c.gap = ""
	c.opening = ""
}

func (c *converter) text(text string) {
	if strings.TrimLeftFunc(text, unicode.IsSpace) != text {
		c.separate(" ")
	}
	if words := strings.Fields(text); len(words) > 0 {
		c.word(strings.Join(words, " "))
	}
	if strings.TrimRightFunc(text, unicode.IsSpace) != text {
		c.separate(" ")
	}
}

func (c *converter) children(parent *html.Node) {
	for node := range parent.ChildNodes() {
		switch node.Type {
		case html.TextNode:
			c.text(node.Data)
		case html.ElementNode:
			c.element(node)
		}
	}
}

func (c *converter) element(node *html.Node) {
	_, isHidden := attribute(node, "hidden")
	switch name := node.Data; {
	case isHidden || slices.Contains(unseenElements, name):
	case name == "pre":
		c.preformatted(node)
	case len(name) == 2 && name[0] == 'h' && '1' <= name[1] && name[1] <= '6':
		level, _ := strconv.Atoi(name[1:])
		c.block(node, "\n\n", strings.Repeat("#", level)+" ")
	case name == "li":
		c.block(node, "\n", "- ")
	case slices.Contains(paragraphElements, name):
		c.block(node, "\n\n", "")
	case slices.Contains(lineElements, name):
		c.block(node, "\n", "")
	case name == "td" || name == "th":
		c.block(node, " ", "| ")
	case name == "a":
		c.link(node)
	case name == "img":
		description, _ := attribute(node, "alt")
		c.text(description)
	default:
		c.marked(node, emphasis[name], emphasis[name])
	}
}

func (c *converter) block(node *html.Node, gap, mark string) {
	c.separate(gap)
	c.marked(node, mark, "")
	c.separate(gap)
}

// marked puts Markdown's marks around an element, unless it has no text.
func (c *converter) marked(node *html.Node, opening, closing string) {
	if !c.isMarkdown {
		c.children(node)
		return
	}
	earlier := c.opening
	length := c.out.Len()
	c.opening += opening
	c.children(node)
	if c.out.Len() == length {
		c.opening = earlier
		return
	}
	c.out.WriteString(closing)
}

func (c *converter) link(node *html.Node) {
	href, _ := attribute(node, "href")
	target, err := c.base.Parse(href)
	if err != nil || href == "" || !strings.HasPrefix(target.Scheme, "http") || c.out.Len() > maxPageBytes {
		c.children(node)
		return
	}
	c.marked(node, "[", "]("+target.String()+")")
}

func (c *converter) preformatted(node *html.Node) {
	var code strings.Builder
	for part := range node.Descendants() {
		if part.Type == html.TextNode {
			code.WriteString(part.Data)
		}
	}
	text := strings.TrimRight(code.String(), "\n")
	if c.isMarkdown {
		text = "```\n" + text + "\n```"
	}
	c.separate("\n\n")
	c.word(text)
	c.separate("\n\n")
}

func attribute(node *html.Node, name string) (value string, isSet bool) {
	for _, a := range node.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}
