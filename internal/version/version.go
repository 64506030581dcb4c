// Package version says which build this is.
package version

import "runtime/debug"

// stamp is set by the linker in release builds, from `git describe`.
var stamp string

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
