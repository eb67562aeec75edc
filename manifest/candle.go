package manifest

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// CandleSchema is the format of candle-graph, which this package only reads.
// Such a manifest has no Status, and its folder no contract, ledger or export.
const CandleSchema = "candle-graph/nsight-capture/1"

// Report returns the path of the first .nsys-rep that the manifest lists, or "".
func (m *Manifest) Report() string {
	for _, a := range m.Artifacts {
		if strings.EqualFold(path.Ext(a.Path), ".nsys-rep") {
			return a.Path
		}
	}
	return ""
}

// fromCandle rewrites a decoded candle-graph manifest in our own terms.
func fromCandle(doc map[string]any) {
	// Any other key means nothing there, whatever it would mean here.
	maps.DeleteFunc(doc, func(key string, _ any) bool {
		return !slices.Contains(labelKeys, key) &&
			!slices.Contains([]string{"schema", "run", "correlation", "tool", "commands", "hardware", "source_revisions", "artifacts"}, key)
	})
	list := func(object map[string]any, key string) []any {
		values, _ := object[key].([]any)
		return values
	}
	if len(list(doc, gpuKey))+len(list(doc, cpuKey)) == 0 {
		seen := map[string]bool{}
		doc[gpuKey] = slices.DeleteFunc(slices.Clone(list(doc, requiredKey)), func(value any) bool {
			label, _ := value.(string)
			repeated := seen[label] || label == ""
			seen[label] = true
			return repeated
		})
	}
	if run, ok := doc["run"].(map[string]any); ok {
		if at, _ := run["started_at"].(string); new(time.Time).UnmarshalText([]byte(at)) != nil {
			delete(run, "started_at") // it is free text there
		}
	}
	hardware, _ := doc["hardware"].(map[string]any)
	devices := list(hardware, "devices")
	for i, device := range devices {
		if name, ok := device.(string); ok {
			devices[i] = map[string]any{"name": name}
		}
	}
	for _, value := range list(doc, "artifacts") {
		artifact, _ := value.(map[string]any)
		if sum, ok := artifact["sha256"].(string); ok {
			artifact["sha256"] = strings.ToLower(sum)
		}
	}
}
