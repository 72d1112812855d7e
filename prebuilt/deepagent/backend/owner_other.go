//go:build !unix

package backend

import (
	"io/fs"
	"os"
)

func keepOwner(*os.File, fs.FileInfo) {}
