package runstream

import (
	"strconv"
	"strings"

	"github.com/deepstep-go/deepstep/server/internal/web"
)

// Cursor is the id of a sent event: one entry of the log may be sent as several.
type Cursor struct {
	Seq  int64
	Part int
}

func (c Cursor) String() string { return strconv.FormatInt(c.Seq, 10) + "-" + strconv.Itoa(c.Part) }

func (c Cursor) before(other Cursor) bool {
	return c.Seq < other.Seq || (c.Seq == other.Seq && c.Part < other.Part)
}

// ParseCursor reads a Last-Event-ID. None, "-" and "-1" mean the start.
func ParseCursor(id string) (Cursor, error) {
	if id == "" || id == "-" || id == "-1" {
		return Cursor{}, nil
	}
	first, second, _ := strings.Cut(id, "-")
	seq, err := strconv.ParseUint(first, 10, 53)
	part, partErr := strconv.ParseUint(second, 10, 16)
	if err != nil || partErr != nil {
		return Cursor{}, web.Invalid("%.100q is not the id of an event: send one that this server gave, or none", id)
	}
	return Cursor{Seq: int64(seq), Part: int(part)}, nil
}
