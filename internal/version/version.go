// Package version says which build this is.
package version

import (
	"path"
	"runtime/debug"
	"strings"
)

// The linker sets these in release builds.
var (
	stamp    string // from `git describe`
	registry string // the HOST/TEAM that holds the release's images, if it has one
)

// SidecarImage names the sidecar's image of a version, in the registry that this build was released with, if any.
func SidecarImage(version string) string {
	return path.Join(registry, "healthbridge") + ":" + strings.ReplaceAll(version, "+", "_") // a tag cannot hold a +
}

// String returns the version: the linker's stamp, else the module's from the build info, else "dev".
func String() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
