package envname_test

import (
	"testing"

	"github.com/agentgate/agentgate/policy/action/internal/envname"
)

func TestSecretsAreToldFromWhatIsAboutThem(t *testing.T) {
	for secret, other := range map[string]string{
		"API_KEY":               "KEY",
		"AWS_SECRET_ACCESS_KEY": "AWS_ACCESS_KEY_ID",
		"SECRET_KEY_BASE":       "SECRET_NAME",
		"PGPASSWORD":            "PASSWORD_MIN_LENGTH",
		"MYSQL_PWD":             "PWD",
		"npm_token":             "MAX_TOKENS",
		"SIGNING_KEY_B64":       "CACHE_KEY",
		"STRIPE_KEY":            "NEXT_PUBLIC_STRIPE_KEY",
		"BASIC_AUTH":            "SSH_AUTH_SOCK",
		"GH_PAT":                "___",
	} {
		if !envname.IsSecret(secret) || envname.IsSecret(other) {
			t.Errorf("%s: %v; %s: %v", secret, envname.IsSecret(secret), other, envname.IsSecret(other))
		}
	}
}

func TestPatternsThatLookForSecrets(t *testing.T) {
	for finds, other := range map[string]string{"^AWS_": "AWS_REGION", `PATH\|token`: "PATH", "_key=": "keyboard"} {
		if !envname.FindsSecrets(finds) || envname.FindsSecrets(other) {
			t.Errorf("%s: %v; %s: %v", finds, envname.FindsSecrets(finds), other, envname.FindsSecrets(other))
		}
	}
}
