package store

import (
	"errors"
	"io/fs"
	"os"
)

// fileSet is the state of the three files of an open SQLite database.
type fileSet struct {
	database, log, logIndex fs.FileInfo
}

// statFiles finds the database as a restart would: by its location, which may be a link to path.
func statFiles(location, path string) (fileSet, error) {
	database, databaseErr := os.Stat(location)
	log, logErr := os.Stat(path + "-wal")
	logIndex, logIndexErr := os.Stat(path + "-shm")
	return fileSet{database, log, logIndex}, errors.Join(databaseErr, logErr, logIndexErr)
}

// sameFilesAs says whether each name still leads to the file that it led to before.
func (f fileSet) sameFilesAs(before fileSet) bool {
	return os.SameFile(f.database, before.database) && os.SameFile(f.log, before.log) && os.SameFile(f.logIndex, before.logIndex)
}

// untouchedSince also notices a copy over the database and a log that was cut short, which keep their identity.
func (f fileSet) untouchedSince(before fileSet) bool {
	overwritten := f.database.Size() != before.database.Size() || !f.database.ModTime().Equal(before.database.ModTime())
	logCutShort := f.log.Size() < before.log.Size()
	return f.sameFilesAs(before) && !overwritten && !logCutShort
}

// sizeOf is -1 for a file that cannot be found.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return -1
	}
	return info.Size()
}
