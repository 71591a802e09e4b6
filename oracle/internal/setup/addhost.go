package setup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
)

// AddHost adds a host to the configuration in a folder that Init wrote. Every line of the user's stays.
func AddHost(ctx context.Context, request Request) (Result, error) {
	j := newJob(request)
	j.isAdding = true
	file, isApp, err := findConfig(j.Dir)
	if err != nil {
		return Result{}, err
	}
	existing, err := config.Load(file, j.Getenv)
	if err != nil {
		return Result{}, err
	}
	if err := j.completeHost(); err != nil {
		return Result{}, err
	}
	_, sighting, err := j.sight(ctx, &existing)
	if err != nil {
		return Result{}, err
	}
	suggestion, err := j.suggest(sighting, hostWishes{others: existing.Ledger.Hosts})
	if err != nil {
		return Result{}, err
	}
	var authority string
	if isApp {
		if authority, err = authorityOfHost(ctx, sighting); err != nil {
			return Result{}, err
		}
	}
	host := hostLayout{suggestion, j.kind, j.kind.Key + "-" + suggestion.Host.Name}
	if err := j.writeHost(file, host, authority); err != nil {
		return Result{}, err
	}
	steps := render("host-steps", struct {
		Name, File string
		IsApp      bool
	}{host.Host.Name, file, isApp})
	return Result{j.warnings, steps}, nil
}

func findConfig(dir string) (file string, isApp bool, err error) {
	for i, file := range []string{filepath.Join(dir, oracleDir, configName), filepath.Join(dir, configName)} {
		if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
			return file, i == 0, nil
		}
	}
	return "", false, fmt.Errorf("%s has no %s: name the folder that init wrote, or leave out --add-host", dir, configName)
}

// writeHost replaces the file only once the new one has been loaded, and leaves nothing behind if that fails.
func (j *job) writeHost(file string, host hostLayout, authority string) error {
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	entry := host.Entry()
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is a link, which init does not replace: name the folder of the file that it leads to", file)
	}
	old, err := userfile.Read(file)
	if err != nil {
		return err
	}
	text, err := appendHost(old, entry)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	dir, draft := filepath.Dir(file), configName+".new"
	var f folder
	host.addFiles(&f, "")
	f.add(draft, info.Mode(), []byte(text))
	made, err := f.missing(dir)
	if err != nil {
		return err
	}
	if err := f.write(dir, ownerOf(info)); err != nil {
		return err
	}
	if _, err = config.Load(filepath.Join(dir, draft), j.Getenv); err != nil {
		err = fmt.Errorf("with this host the configuration would be wrong, so it is unchanged: %w", err)
	} else if err = appendTo(filepath.Join(dir, authoritiesName), authority); err == nil {
		err = os.Rename(filepath.Join(dir, draft), file)
	}
	if err != nil {
		made.remove(dir)
	}
	return err
}

func appendTo(path, text string) error {
	if text == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString("\n" + text)
	return errors.Join(err, file.Close())
}
