// Package project finds the top of a project, and what the gate keeps there.
//
// Start with [Root] and [LoadRules]. Nothing here changes the working folder:
// a [Folder] says where relative names start.
package project

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// Root returns the project that dir lies in, as an absolute path: the nearest
// folder with .gate or .git in it, or else dir itself. Within a project that has
// settings, a .gate without any is no project of its own.
func Root(dir string) string {
	dir, _ = filepath.Abs(dir) // only fails without a working folder, as the first write then does
	if root := nearest(dir, SettingsFile, ".git"); root != "" && isSetUp(root) {
		return root
	}
	return cmp.Or(nearest(dir, ".gate", ".git"), dir)
}

func isSetUp(root string) bool {
	return exists(filepath.Join(root, SettingsFile)) || areSettingsAway(root)
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// Top is the way from the working folder to its [Part], such as "." or "../..".
func Top() string { return wayTo(Part(".")) }

func wayTo(dir string) string {
	here, _ := filepath.Abs(".")
	way, err := filepath.Rel(here, dir)
	if err != nil {
		return "."
	}
	return filepath.ToSlash(way)
}

// InProject reports whether [Root] finds a folder with .gate or .git in it.
func InProject(dir string) bool { return nearest(Root(dir), ".gate", ".git") != "" }

func holdsAny(dir string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return exists(filepath.Join(dir, name)) })
}

// nearest returns the first folder from dir upwards that holds one of names.
func nearest(dir string, names ...string) string {
	for {
		if holdsAny(dir, names) {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
}
