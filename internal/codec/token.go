package codec

// kind is the type of a stored value.
type kind uint8

// A kind from kindJSON on is a msgpack extension, and its number is the
// extension's id. These are part of the stored format: never renumber them.
const (
	kindNil kind = iota
	kindBool
	kindInt
	kindUint // above the range of int64
	kindFloat32
	kindFloat64
	kindString
	kindBytes
	kindList
	kindMap

	kindJSON       kind = 16 // the bytes of a json.RawMessage or from MarshalJSON
	kindNumber     kind = 17 // the text of a json.Number
	kindTime       kind = 18 // seconds, nanoseconds and, unless UTC, the offset
	kindQuoted     kind = 19 // a scalar from a field with the string option
	kindNilPointee kind = 20 // one byte: how many pointers lead to a nil
	kindNilList    kind = 21 // a nil []any in an interface
	kindNilMap     kind = 22 // a nil map[string]any in an interface
)

var kindNames = [...]string{
	kindNil:        "nil",
	kindBool:       "bool",
	kindInt:        "integer",
	kindUint:       "integer",
	kindFloat32:    "float",
	kindFloat64:    "float",
	kindString:     "string",
	kindBytes:      "bytes",
	kindList:       "list",
	kindMap:        "map",
	kindJSON:       "JSON",
	kindNumber:     "JSON number",
	kindTime:       "time",
	kindQuoted:     "quoted value",
	kindNilPointee: "pointer to nil",
	kindNilList:    "nil list",
	kindNilMap:     "nil map",
}

func (k kind) String() string { return kindNames[k] }

// token is a whole scalar, or the header of a list or map.
type token struct {
	kind   kind
	quoted bool   // JSON shows the value inside a string
	bits   uint64 // a bool, integer, float64, length or count of pointers
	data   []byte // the body of a string, bytes or extension; aliases the input
}

func (t token) len() int { return int(t.bits) }
