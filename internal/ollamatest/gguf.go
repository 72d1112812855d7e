package ollamatest

import (
	"encoding/binary"
	"fmt"
)

// setting is one key and value of a GGUF file's metadata.
type setting struct {
	key   string
	value any
}

// tensor holds 32-bit floats. Its shape lists the fastest-varying axis first.
type tensor struct {
	name   string
	shape  []int
	values []float32
}

// GGUF's codes for the types of metadata values.
const (
	typeUint32  uint32 = 4
	typeInt32   uint32 = 5
	typeFloat32 uint32 = 6
	typeString  uint32 = 8
	typeArray   uint32 = 9
)

func encodeGGUF(settings []setting, tensors []tensor) []byte {
	const version, float32Tensor = uint32(3), uint32(0)

	file := gguf("GGUF")
	file.put(version, uint64(len(tensors)), uint64(len(settings)))
	for _, s := range settings {
		file.putSetting(s)
	}

	var data gguf
	for _, t := range tensors {
		file.put(t.name, uint32(len(t.shape)))
		for _, n := range t.shape {
			file.put(uint64(n))
		}
		file.put(float32Tensor, uint64(len(data)))
		data.put(t.values)
		data.align()
	}
	file.align()
	return append(file, data...)
}

// gguf is a file being written.
type gguf []byte

func (f *gguf) putSetting(s setting) {
	f.put(s.key)
	switch value := s.value.(type) {
	case uint32:
		f.put(typeUint32, value)
	case float32:
		f.put(typeFloat32, value)
	case string:
		f.put(typeString, value)
	case []int32:
		f.put(typeArray, typeInt32, uint64(len(value)), value)
	case []float32:
		f.put(typeArray, typeFloat32, uint64(len(value)), value)
	case []string:
		f.put(typeArray, typeString, uint64(len(value)))
		for _, text := range value {
			f.put(text)
		}
	default:
		panic(fmt.Sprintf("no GGUF type for %T", value))
	}
}

func (f *gguf) put(values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			f.put(uint64(len(text)), []byte(text))
			continue
		}
		var err error
		if *f, err = binary.Append(*f, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
}

func (f *gguf) align() {
	for len(*f)%32 != 0 {
		*f = append(*f, 0)
	}
}
