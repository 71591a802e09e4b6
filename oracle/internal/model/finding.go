package model

import (
	"fmt"
	"time"
)

// renewWithin is how long before its end a certificate should be renewed.
const renewWithin = 30 * 24 * time.Hour

// Level says how much a finding matters.
type Level string

// The levels. Only LevelProblem keeps something from working.
const (
	LevelOK      Level = "ok"
	LevelWarning Level = "warning"
	LevelProblem Level = "problem"
)

// Finding is the result of one check of a set-up. Unless it is OK, its Message says what to do.
type Finding struct {
	Level   Level  `json:"level"`
	Subject string `json:"subject"`
	Message string `json:"message"`
}

// Findings collects them.
type Findings []Finding

// Add formats a finding.
func (f *Findings) Add(level Level, subject, format string, args ...any) {
	*f = append(*f, Finding{level, subject, fmt.Sprintf(format, args...)})
}

// AddExpiry says until when a certificate is valid, and warns if that is soon. It adds nothing for a zero end.
func (f *Findings) AddExpiry(subject, certificate string, end, now time.Time) {
	switch {
	case end.IsZero():
	case end.Sub(now) < renewWithin:
		f.Add(LevelWarning, subject, "%s is valid only until %s: renew it", certificate, end.Format(time.DateOnly))
	default:
		f.Add(LevelOK, subject, "%s is valid until %s", certificate, end.Format(time.DateOnly))
	}
}
