package importer

import (
	"regexp"
	"strings"
)

// A dayKind is what an event says of its days. iCalendar has no field for it,
// so each publisher has its own marks.
type dayKind int

const (
	unmarked dayKind = iota // a day off, unless the feed marks those
	dayOff
	dayWorked
	daySwapped // 调休, which feeds use for both sides of a swap
	observance
)

var (
	workedMark = regexp.MustCompile(`(?i)[补補上加]班|[(（\[【「]班[)）\]】」]|(^|\s)班(\s|$)|\bwork(ing)?[ -]?day\b`)
	notWorked  = regexp.MustCompile(`(?i)\b(non|not a|no)[ -]?work|(不|不用|停止)上班`)
	offMark    = regexp.MustCompile(`[(（\[【「](休|放假)[)）\]】」]|(^|\s)休(\s|$)|假期\s*第\d+天`)
	swapMark   = regexp.MustCompile(`[调調]休`)
	restWord   = regexp.MustCompile(`放假|假期`)

	observanceMark = regexp.MustCompile(`(?i)\bobservances?\b|\bhalf[ -]day\b|\bnot a public holiday\b`)
	// In every language, Google ends an observance with a line on the setting that hides them.
	observanceText = regexp.MustCompile(`(?i)^observance\s*(\n|$)|^.{1,40}\n.*Google.*>`)
	regionalMark   = regexp.MustCompile(`(?i)\bregional holiday\b|\npublic holiday in `)
)

// classify reads an event's marks: Apple's property, its name and categories, and its description.
func classify(special, label, description string) dayKind {
	switch {
	case strings.EqualFold(special, "ALTERNATE-WORKDAY"):
		return dayWorked
	case strings.EqualFold(special, "WORK-HOLIDAY"), offMark.MatchString(label):
		return dayOff
	case workedMark.MatchString(label) && !notWorked.MatchString(label):
		return dayWorked
	case observanceMark.MatchString(label), observanceText.MatchString(description):
		return observance
	case swapMark.MatchString(label) && !restWord.MatchString(label):
		return daySwapped
	}
	return unmarked
}
