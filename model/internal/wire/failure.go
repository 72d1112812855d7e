package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode"
)

// Failure is what a server said went wrong, in a failed response or in a stream.
type Failure struct {
	// Status is zero for a failure in a stream, unless its body names one.
	Status int
	// Codes holds the body's machine-readable codes and types, with spaces between.
	Codes   string
	Message string
	Wait    time.Duration
}

func (f *Failure) Error() string { return fmt.Sprintf("status %d", f.Status) }

// ReadFailure reads and closes a failed response.
func ReadFailure(resp *http.Response) *Failure {
	// Far more than any provider's error, and a bound on a wrong server's.
	const limit = 64 << 10
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, limit)) // The status is enough.
	failure := ParseFailure(body)
	failure.Status, failure.Wait = resp.StatusCode, retryAfter(resp.Header)
	return failure
}

// ParseFailure reads an error body of any provider. They nest the same few fields
// under "error", FastAPI's "detail", or OpenRouter's "metadata".
func ParseFailure(body []byte) *Failure {
	f := new(Failure)
	var value any
	if json.Unmarshal(body, &value) == nil {
		f.read(value)
	}
	f.Message = strings.TrimSpace(cmp.Or(f.Message, string(body)))
	return f
}

func (f *Failure) read(value any) {
	switch value := value.(type) {
	case string:
		f.Message += " " + value
	case []any:
		for _, item := range value {
			f.read(item)
		}
	case map[string]any:
		for _, name := range [...]string{"code", "type", "error_code"} {
			switch code := value[name].(type) {
			case string:
				f.Codes += " " + code
			case float64:
				if code >= 400 && code < 600 {
					f.Status = int(code)
				}
			}
		}
		for _, name := range [...]string{"message", "msg", "error", "detail", "details", "metadata", "raw"} {
			f.read(value[name])
		}
	}
}

// OneLine fits a server's text, which may quote a whole tool call, into an error.
func OneLine(text string) string {
	const limit = 300
	runes := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}), " "))
	if len(runes) <= limit {
		return string(runes)
	}
	// The reason often comes last, after the quotation.
	return string(runes[:limit/2]) + " ... " + string(runes[len(runes)-limit/2:])
}
