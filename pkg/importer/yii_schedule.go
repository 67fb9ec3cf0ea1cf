package importer

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// yiiItem is one item of a field's list as the usual Yii parser reads it: a
// star, a number or a range, and perhaps a step.
var yiiItem = regexp.MustCompile(`^(?:\*|(\d{1,4})(?:-(\d{1,4}))?)(?:/(0*[1-9]\d{0,3}))?$`)

// A yiiField is the range of one of the five fields.
type yiiField struct{ low, high int }

var yiiFields = [...]yiiField{{0, 59}, {0, 23}, {1, 31}, {1, 12}, {0, 6}}

// translateYiiSchedule returns an expression with the times that the usual Yii
// parser gives to written, or "" if it gives none. What that parser does not
// understand comes back unchanged. It differs from cron in three ways:
//
//	5-55/10  is the multiples of 10 in that range
//	5/10     is */10
//	*/2      in one day field is ORed with the other day field, unless that is *
func translateYiiSchedule(written string) (expr string, understood bool) {
	fields := strings.Fields(written)
	if len(fields) != len(yiiFields) {
		return written, false
	}
	eitherDay := hasBothDays(written)
	for i, text := range fields {
		// In cron, two day fields are ORed only if neither starts with a star.
		starless := eitherDay && (i == monthDay || i == weekday)
		fields[i], understood = yiiFields[i].translate(text, starless)
		if !understood {
			return written, false
		}
	}
	if eitherDay && fields[monthDay] == "" {
		fields[monthDay] = "*"
	} else if eitherDay && fields[weekday] == "" {
		fields[weekday] = "*"
	}
	for _, text := range fields {
		if text == "" {
			return "", true
		}
	}
	return strings.Join(fields, " "), true
}

// hasBothDays reports whether five fields restrict the day of month and the day of week.
func hasBothDays(written string) bool {
	fields := strings.Fields(written)
	return len(fields) == len(yiiFields) && fields[monthDay] != "*" && fields[weekday] != "*"
}

// translate returns "" for a field that matches nothing.
func (f yiiField) translate(text string, starless bool) (translated string, understood bool) {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		match := yiiItem.FindStringSubmatch(item)
		if match == nil {
			return "", false
		}
		// The parts are digits or absent, and an absent one is not used.
		low, _ := strconv.Atoi(match[1])
		high, _ := strconv.Atoi(match[2])
		step, _ := strconv.Atoi(match[3])
		starred, ranged := match[1] == "", match[2] != ""
		switch {
		case step == 0:
			if starred && text != "*" || !starred && (low < f.low || max(low, high) > f.high) {
				return "", false
			}
		case ranged:
			first := (low + step - 1) / step * step
			if low > high {
				return "", false
			} else if first > high {
				continue
			} else if first != low {
				item = fmt.Sprintf("%d-%d/%d", first, high, step)
			}
		case starless && (starred || low != f.low):
			item = fmt.Sprintf("%d-%d/%d", f.low, f.high, step)
		case !starred && low != f.low:
			item = fmt.Sprintf("*/%d", step)
		}
		items = append(items, item)
	}
	return strings.Join(items, ","), true
}
