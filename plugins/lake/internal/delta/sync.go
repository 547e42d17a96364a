package delta

import (
	"cmp"
	"os"
	"path/filepath"
	"time"
)

const syncInterval = 100 * time.Millisecond

func syncFile(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// keepSynced has the disk take a folder's finished files while the engine computes the next, so that little is left to wait for.
func keepSynced(folder string) (stop func() error) {
	stopped := make(chan error)
	go func() {
		var failure error
		sizes, synced := map[string]int64{}, map[string]bool{}
		for tick := time.Tick(syncInterval); ; {
			select {
			case stopped <- failure:
				return
			case <-tick:
			}
			entries, _ := os.ReadDir(folder)
			for _, entry := range entries {
				info, err := entry.Info()
				if name := entry.Name(); err == nil && !entry.IsDir() && !synced[name] {
					// A file that has stopped growing is likely finished.
					if synced[name] = info.Size() > 0 && info.Size() == sizes[name]; synced[name] {
						failure = cmp.Or(failure, syncFile(filepath.Join(folder, name)))
					}
					sizes[name] = info.Size()
				}
			}
		}
	}()
	return func() error { return <-stopped }
}
