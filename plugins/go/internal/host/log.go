package host

// Level is how much a log line matters.
type Level uint32

// The levels, in the order of telemetry.level.
const (
	Trace Level = iota
	Debug
	Info
	Warn
	Error
)

// Log calls telemetry.log.
func Log(level Level, message string) {
	telemetryLog(uint32(level), valid(message))
}
