package sdks_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/gate/setup/sdks"
)

func TestFind(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{file: "package.json", text: `{"dependencies": {"ai": "7", "@openai/agents": "0"}}`, want: "ai-sdk.mjs openai-agents.mjs"},
		{file: "apps/bot/package.json", text: `{"devDependencies": {"@langchain/langgraph": "1"}}`, want: "langgraph.mjs"},
		{file: "package.json", text: `{"name": "ai", "keywords": ["ai"], "dependencies": {"chai": "1", "openai": "6"}}`},
		{file: "package.json", text: `{"dependencies": {"ai": "7", "agentgate-recorder": "0"}}`},
		{file: "package.json", text: `{"dependencies":`},
		{file: "node_modules/bot/package.json", text: `{"dependencies": {"ai": "7"}}`},
		{file: "requirements.txt", text: "requests\r\nOpenAI_Agents[voice]>=0.10\r\n", want: "openai-agents.py"},
		{file: "requirements-dev.txt", text: "langgraph  # for the agent\n", want: "langgraph.py"},
		{file: "requirements.txt", text: "# langgraph\nlangchain-text-splitters==1\nopenai\nai\n"},
		{file: "pyproject.toml", text: `dependencies = ["httpx", 'langchain>=1']`, want: "langgraph.py"},
		{file: "bot/pyproject.toml", text: "dependencies = [\n  \"openai-agents\",\n]", want: "openai-agents.py"},
		{file: "pyproject.toml", text: "[tool.poetry.dependencies]\nlanggraph = \"^1\"", want: "langgraph.py"},
		{file: "pyproject.toml", text: "description = \"Faster than a, langchain is slow\"\nkeywords = [\"langchain\"]"},
	} {
		root := t.TempDir()
		if err := os.MkdirAll(filepath.Dir(filepath.Join(root, c.file)), 0o750); err != nil {
			t.Fatal(err)
		}
		testkit.WriteFile(t, filepath.Join(root, c.file), []byte(c.text))
		var got []string
		for _, use := range sdks.Find(root) {
			got = append(got, use.File)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: %s: got %v", c.file, c.text, got)
		}
	}
}

// With UPDATE_GOLDEN=1, this writes the snippets into the manual.
func TestTheManualShowsEachSnippet(t *testing.T) {
	page := testkit.Root("docs", "recorders.md")
	text := string(testkit.ReadFile(t, page))
	for _, sdk := range sdks.All() {
		block := regexp.MustCompile("(?s)```\\w+ file=" + regexp.QuoteMeta(sdk.File) + "\n(.*?)```").FindStringSubmatchIndex(text)
		switch {
		case block == nil || sdk.Snippet() == "":
			t.Errorf("the manual or the package lacks %s", sdk.File)
		case os.Getenv("UPDATE_GOLDEN") != "":
			text = text[:block[2]] + sdk.Snippet() + text[block[3]:]
			testkit.WriteFile(t, page, []byte(text))
		case text[block[2]:block[3]] != sdk.Snippet():
			t.Errorf("the manual has another %s; UPDATE_GOLDEN=1 rewrites it", sdk.File)
		}
	}
}
