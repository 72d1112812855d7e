package telemetry_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	tracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/telemetry"
)

// receiver is an OTLP/HTTP collector on loopback.
type receiver struct {
	*httptest.Server
	mu      sync.Mutex
	bodies  map[string][]byte // by path; joined messages are one message
	request *http.Request
}

func receive(t *testing.T) *receiver {
	r := &receiver{bodies: map[string][]byte{}}
	r.Server = serve(t, func(_ http.ResponseWriter, req *http.Request) {
		body, err := io.Reader(req.Body), error(nil)
		if req.Header.Get("Content-Encoding") == "gzip" {
			body, err = gzip.NewReader(body)
			assert.NoError(t, err)
		}
		data, err := io.ReadAll(body)
		assert.NoError(t, err)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.bodies[req.URL.Path], r.request = append(r.bodies[req.URL.Path], data...), req
	})
	return r
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func (r *receiver) traces(t *testing.T, path string) (names []string, resource map[string]string) {
	var request tracepb.ExportTraceServiceRequest
	require.NoError(t, proto.Unmarshal(r.bodies[path], &request))
	resource = map[string]string{}
	for _, batch := range request.GetResourceSpans() {
		for _, attr := range batch.GetResource().GetAttributes() {
			resource[attr.GetKey()] = attr.GetValue().GetStringValue()
		}
		for _, span := range batch.GetScopeSpans()[0].GetSpans() {
			names = append(names, span.GetName())
		}
	}
	return names, resource
}

func useLangfuse(t *testing.T, address string) {
	t.Setenv("LANGFUSE_HOST", address)
	t.Setenv("LANGFUSE_PUBLIC_KEY", "pk-lf-public")
	t.Setenv("LANGFUSE_SECRET_KEY", "sk-lf-hunter")
}

// export traces some runs, calls beforeClose, and returns what was reported.
func export(t *testing.T, runs int, beforeClose func()) (reports []string) {
	tracing, err := telemetry.Start(t.Context(), telemetry.Config{
		Service: "tests", Version: "1.2.3", Content: true, OnError: func(err error) { reports = append(reports, err.Error()) },
	})
	require.NoError(t, err)
	agent := newAgent(t, react.Config{Model: modeltest.Script(costing(3, 1, model.Assistant("Not UTF-8: \xff")))})
	for range runs {
		run(tracing.Context(t.Context()), t, agent, "Hi.")
	}
	beforeClose()
	tracing.Close()
	tracing.Close()
	return reports
}

var oneRun = []string{"chat script", "node model", "invoke_agent"}

func TestExportsToACollectorAndToLangfuse(t *testing.T) {
	collector, langfuse := receive(t), receive(t)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL+"/base/")
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "X-Team=ours")
	useLangfuse(t, `"`+langfuse.URL+"/\"\r")
	require.Empty(t, export(t, 1, func() {}))

	names, resource := collector.traces(t, "/base/v1/traces")
	assert.Equal(t, oneRun, names)
	assert.Subset(t, resource, map[string]string{"service.name": "tests", "service.version": "1.2.3", "telemetry.sdk.language": "go"})
	assert.NotEmpty(t, resource["deepstep.version"])
	assert.Contains(t, string(collector.bodies["/base/v1/metrics"]), "gen_ai.client.token.usage")
	assert.Equal(t, "ours", collector.request.Header.Get("X-Team"))
	assert.Empty(t, collector.request.Header.Get("Authorization"))

	names, _ = langfuse.traces(t, "/api/public/otel/v1/traces")
	assert.Equal(t, oneRun, names)
	assert.Len(t, langfuse.bodies, 1, "it takes no metrics")
	user, password, _ := langfuse.request.BasicAuth()
	assert.Equal(t, "pk-lf-public sk-lf-hunter", user+" "+password)
	assert.Empty(t, langfuse.request.Header.Get("X-Team"))
}

func TestStandardVariablesApply(t *testing.T) {
	collector := receive(t)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", collector.URL+"/exact")
	t.Setenv("OTEL_METRICS_EXPORTER", "none")
	t.Setenv("OTEL_SERVICE_NAME", "renamed")
	require.Empty(t, export(t, 1, func() {}))
	_, resource := collector.traces(t, "/exact")
	assert.Equal(t, "renamed", resource["service.name"])
	assert.Len(t, collector.bodies, 1)

	clear(collector.bodies)
	t.Setenv("OTEL_TRACES_SAMPLER", "always_off")
	require.Empty(t, export(t, 1, func() {}))
	assert.Empty(t, collector.bodies)
}

func TestTracingIsOffUnlessAskedFor(t *testing.T) {
	off := func() {
		tracing, err := telemetry.Start(t.Context(), telemetry.Config{})
		require.NoError(t, err)
		defer tracing.Close()
		assert.Empty(t, tracing.Destinations())
		assert.Same(t, t.Context(), tracing.Context(t.Context()))
	}
	address := receive(t).URL
	t.Setenv("LANGFUSE_HOST", address)
	off()
	useLangfuse(t, address)
	t.Setenv("OTEL_SDK_DISABLED", "TRUE")
	off()
}

func TestBadVariablesAreNamedAndNotQuoted(t *testing.T) {
	address := receive(t).URL
	for _, bad := range [][2]string{
		{"OTEL_EXPORTER_OTLP_ENDPOINT", "hunter.test:4318"},
		{"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", "http://me:hunter@collector.test"},
		{"OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"},
		{"OTEL_RESOURCE_ATTRIBUTES", "hunter"},
		{"LANGFUSE_HOST", "hunter.test"},
		{"LANGFUSE_BASE_URL", "hunter.test"},
		{"LANGFUSE_PUBLIC_KEY", ""},
	} {
		t.Run(bad[0], func(t *testing.T) {
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", address)
			useLangfuse(t, address)
			t.Setenv(bad[0], bad[1])
			_, err := telemetry.Start(t.Context(), telemetry.Config{})
			require.ErrorContains(t, err, bad[0])
			assert.NotContains(t, err.Error(), "hunter")
		})
	}
}

func TestRefusalIsReportedOnceWithoutTheKey(t *testing.T) {
	useLangfuse(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, key, _ := r.BasicAuth()
		http.Error(w, "unknown key "+key+" in "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	}).URL)
	reports := export(t, 50, func() {})
	require.Len(t, reports, 2)
	assert.Regexp(t, `401 .*unknown key \[secret\] in Basic \[secret\].*; check LANGFUSE_HOST, LANGFUSE_PUBLIC_KEY`, reports[0])
	assert.Contains(t, reports[1], "150 spans did not reach")
}

func TestStoppedCollectorIsReported(t *testing.T) {
	collector := receive(t)
	collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", collector.URL)
	reports := export(t, 1, func() {})
	require.Len(t, reports, 2)
	assert.Regexp(t, `refused.*check that the collector runs`, reports[0])
}

func TestHungCollectorStallsNeitherRunsNorLangfuse(t *testing.T) {
	langfuse, release := receive(t), make(chan struct{})
	defer close(release)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", serve(t, func(http.ResponseWriter, *http.Request) { <-release }).URL)
	t.Setenv("OTEL_METRICS_EXPORTER", "none")
	useLangfuse(t, langfuse.URL)
	reports := export(t, 100, func() {})
	require.Len(t, reports, 2)
	assert.Contains(t, reports[0], "did not answer in time")
	assert.Contains(t, reports[1], "300 spans did not reach")
	names, _ := langfuse.traces(t, "/api/public/otel/v1/traces")
	assert.Len(t, names, 300)
}

func TestSpansDroppedByAFullQueueAreCounted(t *testing.T) {
	release := make(chan struct{})
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", serve(t, func(http.ResponseWriter, *http.Request) { <-release }).URL)
	t.Setenv("OTEL_BSP_MAX_QUEUE_SIZE", "32")
	reports := export(t, 100, func() { close(release) })
	require.Len(t, reports, 1)
	assert.Regexp(t, `2\d\d spans did not reach .*OTEL_BSP_MAX_QUEUE_SIZE`, reports[0])
}
