package telemetry

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/propagation"
)

// settings are the OTEL_* variables that the Go SDK leaves to the program.
type settings struct {
	disabled   bool
	traces     protocol
	metrics    protocol
	propagator propagation.TextMapPropagator
}

type environment func(name string) string

func readSettings(env environment) (s settings, err error) {
	if s.propagator, err = env.propagator(); err != nil {
		return s, err
	}
	disabled, err := env.word("OTEL_SDK_DISABLED", "true", "false")
	s.disabled = disabled == "true"
	if s.disabled || err != nil {
		return s, err
	}
	if s.traces, err = env.protocol("TRACES", "otlp", "none"); err != nil {
		return s, err
	}
	s.metrics, err = env.protocol("METRICS", "otlp", "prometheus", "none")
	return s, err
}

// protocol says how to push a signal, which is TRACES or METRICS. A signal is pushed
// if its exporter is otlp, or if it has an endpoint and no exporter is named.
func (env environment) protocol(signal string, exporters ...string) (protocol, error) {
	chosen, err := env.words("OTEL_"+signal+"_EXPORTER", exporters...)
	if err != nil {
		return protocolNone, err
	}
	endpointName := env.otlpName(signal, "ENDPOINT")
	endpoint := strings.TrimSpace(env(endpointName))
	wanted := slices.Contains(chosen, "otlp") || len(chosen) == 0 && endpoint != ""
	if !wanted || slices.Contains(chosen, "none") {
		return protocolNone, nil
	}
	if endpoint != "" && !isEndpoint(endpoint) {
		// The value is left out, since a URL can hold a password.
		return protocolNone, fmt.Errorf("%s is no URL: write it like http://collector:4318 or https://collector:4317", endpointName)
	}
	name, err := env.word(env.otlpName(signal, "PROTOCOL"), string(protocolGRPC), string(protocolHTTP))
	if name == "" {
		return protocolHTTP, err
	}
	return protocol(name), nil
}

func isEndpoint(text string) bool {
	u, err := url.Parse(text)
	if err != nil {
		return false
	}
	isHTTP := u.Scheme == "http" || u.Scheme == "https"
	return u.Scheme == "unix" || isHTTP && u.Host != ""
}

func (env environment) propagator() (propagation.TextMapPropagator, error) {
	names, err := env.words("OTEL_PROPAGATORS", "tracecontext", "baggage", "none")
	if err != nil {
		return nil, err
	}
	var all []propagation.TextMapPropagator
	if len(names) == 0 || slices.Contains(names, "tracecontext") {
		all = append(all, propagation.TraceContext{})
	}
	if len(names) == 0 || slices.Contains(names, "baggage") {
		all = append(all, propagation.Baggage{})
	}
	return propagation.NewCompositeTextMapPropagator(all...), nil
}

// otlpName names the signal's own variable if it is set, or else the shared one.
func (env environment) otlpName(signal, suffix string) string {
	if own := "OTEL_EXPORTER_OTLP_" + signal + "_" + suffix; strings.TrimSpace(env(own)) != "" {
		return own
	}
	return "OTEL_EXPORTER_OTLP_" + suffix
}

// words reads a comma-separated list of supported words, in any letter case.
func (env environment) words(name string, supported ...string) ([]string, error) {
	var words []string
	for word := range strings.SplitSeq(strings.ToLower(env(name)), ",") {
		if word = strings.TrimSpace(word); word == "" {
			continue
		}
		if !slices.Contains(supported, word) {
			return nil, unsupported(name, word, supported)
		}
		words = append(words, word)
	}
	return words, nil
}

// word reads one supported word, or "" if the variable is not set.
func (env environment) word(name string, supported ...string) (string, error) {
	word := strings.ToLower(strings.TrimSpace(env(name)))
	if word != "" && !slices.Contains(supported, word) {
		return "", unsupported(name, word, supported)
	}
	return word, nil
}

func unsupported(name, word string, supported []string) error {
	return fmt.Errorf("%s: %.40q is not supported: use %s", name, word, strings.Join(supported, " or "))
}
