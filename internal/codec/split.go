package codec

import "fmt"

// maxHeader is the size of the longest list, map or string header.
const maxHeader = 5

// SplitList returns the items of a stored list, which alias data. A stored nil
// has none.
func SplitList(data []byte) ([][]byte, error) {
	d := newDecoder(data)
	defer d.release()
	n, err := d.header(kindList, kindNilList)
	if err != nil {
		return nil, err
	}
	if n == 0 {
		return nil, d.end()
	}
	items := make([][]byte, n)
	for i := range items {
		if items[i], err = d.skip(); err != nil {
			return nil, atIndex(i, err)
		}
	}
	return items, d.end()
}

// SplitMap returns the entries of a stored map or struct, in stored order. The
// values alias data. A stored nil has none.
func SplitMap(data []byte) (keys []string, values [][]byte, err error) {
	d := newDecoder(data)
	defer d.release()
	n, err := d.header(kindMap, kindNilMap)
	if err != nil {
		return nil, nil, err
	}
	if n == 0 {
		return nil, nil, d.end()
	}
	keys, values = make([]string, n), make([][]byte, n)
	for i := range n {
		key, err := d.key()
		if err != nil {
			return nil, nil, err
		}
		keys[i] = string(key)
		if values[i], err = d.skip(); err != nil {
			return nil, nil, atKey(keys[i], err)
		}
	}
	return keys, values, d.end()
}

// JoinList returns the list of the given stored items. With none it is an empty
// list, not nil.
func JoinList(items [][]byte) []byte {
	e := newEncoder()
	defer e.release()
	e.out = make([]byte, 0, maxHeader+totalLen(items))
	_ = e.EncodeArrayLen(len(items)) // A sink never fails.
	for _, item := range items {
		e.out = append(e.out, item...)
	}
	return e.out
}

// JoinMap returns the map of each key to the stored value at the same index, in
// the order given. With none it is an empty map, not nil.
func JoinMap(keys []string, values [][]byte) []byte {
	e := newEncoder()
	defer e.release()
	e.out = make([]byte, 0, maxHeader*(1+len(keys))+totalLen(keys)+totalLen(values))
	_ = e.EncodeMapLen(len(keys)) // A sink never fails.
	for i, key := range keys {
		_ = e.EncodeString(key)
		e.out = append(e.out, values[i]...)
	}
	return e.out
}

func totalLen[T string | []byte](parts []T) (n int) {
	for _, part := range parts {
		n += len(part)
	}
	return n
}

// header reads the length of a list or map, which is zero for either nil.
func (d *decoder) header(want, typedNil kind) (int, error) {
	t, err := d.next()
	if err == nil && t.kind != want && t.kind != kindNil && t.kind != typedNil {
		err = fmt.Errorf("stored %s is not a %s", t.kind, want)
	}
	return t.len(), err
}

// skip passes over the next value and returns its bytes.
func (d *decoder) skip() ([]byte, error) {
	start := d.offset()
	for pending := 1; pending > 0; pending-- {
		switch t, err := d.next(); {
		case err != nil:
			return nil, err
		case t.kind == kindList:
			pending += t.len()
		case t.kind == kindMap:
			pending += 2 * t.len()
		}
	}
	return d.data[start:d.offset():d.offset()], nil
}
