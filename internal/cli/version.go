package cli

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker for a release's archives.
var release string

// Version is the release, or else the version that Go recorded when it built the program: a tag, a
// commit, or "devel" if it knew neither.
func Version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || release != "" {
		return cmp.Or(release, "devel")
	}
	return versionOf(info)
}

func versionOf(info *debug.BuildInfo) string {
	if version := info.Main.Version; version != "" && version != "(devel)" {
		return version
	}
	var commit, dirty string
	for _, setting := range info.Settings {
		switch {
		case setting.Key == "vcs.revision":
			commit = "-" + setting.Value[:min(12, len(setting.Value))]
		case setting.Key == "vcs.modified" && setting.Value == "true":
			dirty = "+dirty"
		}
	}
	return "devel" + commit + dirty
}
