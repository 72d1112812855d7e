package telemetry

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"
)

const langfuseCloud = "https://cloud.langfuse.com"

// endpoints are the addresses that the environment names. An empty one is off.
type endpoints struct{ traces, metrics, langfuse string }

// readEndpoints refuses a bad address, for which the exporters would use localhost.
func readEndpoints() (to endpoints, _ error) {
	if strings.EqualFold(env("OTEL_SDK_DISABLED"), "true") {
		return to, nil
	}
	var errs [3]error
	to.traces, errs[0] = otlpAddress("TRACES")
	to.metrics, errs[1] = otlpAddress("METRICS")

	public, secret := env("LANGFUSE_PUBLIC_KEY"), env("LANGFUSE_SECRET_KEY")
	switch host := firstSet("LANGFUSE_BASE_URL", "LANGFUSE_HOST"); {
	case (public == "") != (secret == ""):
		errs[2] = errors.New("only one of LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY is set; set both, or neither")
	case public != "":
		to.langfuse, errs[2] = address(host, cmp.Or(env(host), langfuseCloud), "/api/public/otel/v1/traces")
	}
	return to, cmp.Or(errs[:]...)
}

func langfuseToken() string {
	return base64.StdEncoding.EncodeToString([]byte(env("LANGFUSE_PUBLIC_KEY") + ":" + env("LANGFUSE_SECRET_KEY")))
}

func otlpAddress(signal string) (string, error) {
	const general = "OTEL_EXPORTER_OTLP_ENDPOINT"
	variable := firstSet("OTEL_EXPORTER_OTLP_"+signal+"_ENDPOINT", general)
	if variable == "" || strings.EqualFold(env("OTEL_"+signal+"_EXPORTER"), "none") {
		return "", nil
	}
	if protocol := firstSet("OTEL_EXPORTER_OTLP_"+signal+"_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"); strings.EqualFold(env(protocol), "grpc") {
		return "", fmt.Errorf("%s is grpc, but only HTTP is built in; set it to http/protobuf and use the collector's HTTP port, usually 4318", protocol)
	}
	if variable == general {
		return address(variable, env(variable), "/v1/"+strings.ToLower(signal))
	}
	return address(variable, env(variable), "")
}

// address does not quote the value, which may hold a password.
func address(variable, value, path string) (string, error) {
	u, err := url.Parse(value)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || strings.ContainsAny(value, "@?#") {
		return "", fmt.Errorf("%s is not valid; write http[s]://HOST[:PORT][/PATH], with no credentials", variable)
	}
	if path != "" {
		value = strings.TrimRight(value, "/") + path
	}
	return value, nil
}

func contentRequested() bool {
	switch strings.ToLower(env("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")) {
	case "true", "span_only", "span_and_event":
		return true
	}
	return false
}

var secretName = regexp.MustCompile(`(?i)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL)S?(_|$)`)

// secretsInEnv returns the values that a tool's result could repeat, as when the agent
// reads a .env file.
func secretsInEnv() (secrets []string) {
	const shortest = 8 // shorter ones are ordinary words and numbers
	add := func(secret string) {
		if len(secret) >= shortest {
			secrets = append(secrets, secret)
		}
	}
	add(langfuseToken())
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		value := env(name)
		if secretName.MatchString(name) {
			add(value)
		}
		if u, err := url.Parse(value); err == nil {
			password, _ := u.User.Password()
			add(password)
			add(url.QueryEscape(password))
		}
		if strings.HasPrefix(name, "OTEL_") && strings.HasSuffix(name, "_HEADERS") {
			for header := range strings.SplitSeq(value, ",") {
				_, text, _ := strings.Cut(header, "=")
				plain, _ := url.PathUnescape(text)
				add(text)
				add(plain[strings.LastIndex(plain, " ")+1:]) // after Bearer or Basic
			}
		}
	}
	return secrets
}

// env returns a variable without what an edited .env file leaves around it.
func env(name string) string { return strings.Trim(os.Getenv(name), " \t\r\n\"'\ufeff") }

func firstSet(names ...string) string {
	for _, name := range names {
		if env(name) != "" {
			return name
		}
	}
	return ""
}
