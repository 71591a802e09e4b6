package setup

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/headroom-oracle/headroom/internal/cli"
)

// architecture is what the stock image can run on one kind of processor.
type architecture struct {
	machine elf.Machine
	// loader is that of glibc, the only library that the image has.
	loader string
}

var architectures = map[string]architecture{
	"amd64": {elf.EM_X86_64, "/lib64/ld-linux-x86-64.so.2"},
	"arm64": {elf.EM_AARCH64, "/lib/ld-linux-aarch64.so.1"},
}

// addPrograms adds the two programs, once it has checked that they will run on the NAS.
func addPrograms(f *folder, options AppOptions) error {
	arch, isKnown := architectures[options.Arch]
	if !isKnown {
		return cli.Usagef("--arch %.40q is not known: give amd64 or arm64", options.Arch)
	}
	dir := options.Programs
	if dir == "" {
		self, err := os.Executable()
		if err != nil {
			return fmt.Errorf("%w: give the directory of the Linux programs with --programs", err)
		}
		dir = filepath.Dir(self)
	}
	programs, err := readPrograms(dir, arch)
	if err != nil {
		return fmt.Errorf("the app needs headroom and headroom-karpenter for linux/%[1]s, but %[2]w: "+
			"run `make nas ARCH=%[1]s` in the repository, or unpack a release's archive for linux_%[1]s, and give their directory with --programs", options.Arch, err)
	}
	*f = append(*f, programs...)
	return nil
}

func readPrograms(dir string, arch architecture) (folder, error) {
	f := folder{{name: programDir, mode: publicDir}}
	for _, name := range []string{"headroom", "headroom-karpenter"} {
		file := filepath.Join(dir, name)
		content, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("there is no %s", file)
		} else if err != nil {
			return nil, err
		}
		if err := arch.checkRuns(content); err != nil {
			return nil, fmt.Errorf("%s %w", file, err)
		}
		f.add(path.Join(programDir, name), program, content)
	}
	return f, nil
}

// checkRuns has errors that continue a sentence which starts with the file.
func (a architecture) checkRuns(content []byte) error {
	file, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return errors.New("is not a whole Linux program")
	}
	if file.Machine != a.machine {
		return errors.New("is for another processor")
	}
	for _, segment := range file.Progs {
		if segment.Type != elf.PT_INTERP {
			continue
		}
		text, _ := io.ReadAll(segment.Open()) // What cannot be read is not glibc's loader either.
		if loader := strings.TrimRight(string(text), "\x00"); loader != a.loader {
			return fmt.Errorf("needs %s, which the image lacks", loader)
		}
	}
	return nil
}
