package task

import "time"

// Time is an instant in milliseconds since the Unix epoch, as it is stored.
// Zero means none.
type Time int64

// Never is later than any real time, and still fits a JSON number exactly.
const Never Time = 1 << 52

// At converts from the standard library's type.
func At(t time.Time) Time { return Time(t.UnixMilli()) }

// Std returns t in UTC.
func (t Time) Std() time.Time { return time.UnixMilli(int64(t)).UTC() }

// Ptr is Std, or nil for none and for Never.
func (t Time) Ptr() *time.Time {
	if t == 0 || t == Never {
		return nil
	}
	return new(t.Std())
}

// Add returns t+d.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// Sub returns t-u, at most a century either way so that Never cannot overflow.
func (t Time) Sub(u Time) time.Duration {
	const century = Time(100 * 365 * day / time.Millisecond)
	return time.Duration(max(min(t-u, century), -century)) * time.Millisecond
}
