package place

import (
	"path"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/list"
)

// SecretKind says what sort of credential a resolved path holds, or "" if none.
func SecretKind(name string) string {
	plain := portable(name)
	if ext := path.Ext(plain); list.Has(".bak .backup .old .orig .save", ext) {
		plain = strings.TrimSuffix(plain, ext)
	}
	if kind := secrets().kind(plain); kind != "" {
		if isPublic(plain, kind) {
			return ""
		}
		return kind
	}
	base := path.Base(plain)
	isKubeconfig := strings.Contains(base, "config") && strings.HasSuffix(plain, "/.kube/"+base)
	switch {
	case isKubeconfig, list.Has(credentialFolders, path.Base(folderOf(plain))):
		return "cloud_credentials"
	case base == "environ" && strings.HasPrefix(plain, "/proc/"):
		return "token_file"
	}
	return ""
}

// isPublic reports a path that only looks like a credential of the kind.
func isPublic(plain, kind string) bool {
	base := path.Base(plain)
	switch {
	case list.Matches(publicNames, withoutDomain(base)), list.Matches("*/templates/* */node_modules/*", plain):
		return true
	case base == "shadow" && !strings.HasPrefix(plain, "/etc/"):
		return true
	case kind == "ssh_key":
		return list.Matches(publicInSSH, base) || list.Has("config.d conf.d authorized_keys.d", path.Base(path.Dir(plain)))
	case kind == "key_file":
		return list.Matches(certificateNames, base) && !list.Matches("*key* *priv*", base)
	case kind == "dotenv":
		return list.Has(sourceExtensions, path.Ext(base))
	}
	return false
}

// withoutDomain keeps the key of a host under example.com from passing as an example.
func withoutDomain(name string) string {
	for _, domain := range [...]string{"example.com", "example.org", "example.net"} {
		name = strings.ReplaceAll(name, domain, "")
	}
	return name
}

// Normal is the kind of a write that changes nothing beyond its file.
const Normal = "normal"

// WriteKind says what writing a resolved path would change, beyond the file itself.
func (p Project) WriteKind(name string) string {
	plain := portable(name)
	relative, inside := p.Relative(name)
	if inside {
		plain = strings.ToLower(relative)
	}
	kind := sensitive().kind(plain)
	if kind == "" {
		if !inside && withinAny(plain, "/etc", "/boot", "/windows/system32") {
			return "system_config"
		}
		return Normal
	}
	isHome := homeOf(p.Root) == p.Root
	switch {
	case !inside && isTemp(plain):
		return Normal
	case inside && !isHome && list.Has("shell_startup persistence", kind): // a dotfiles repository
		return Normal
	case kind == "ssh" && path.Base(plain) == "known_hosts", kind == "git_hooks" && path.Ext(plain) == ".sample":
		return Normal
	}
	return kind
}

// Area says which part of a project a relative path belongs to.
func Area(relative string) string {
	if area := areas().kind(strings.ToLower(relative)); area != "" {
		return area
	}
	return "source"
}

// IsHook reports whether a resolved path is a git hook, or what installs hooks.
func IsHook(name string) bool {
	if strings.HasSuffix(name, ".sample") {
		return false
	}
	slashed := "/" + name + "/"
	for _, folder := range [...]string{"/.git/hooks/", "/.husky/", "/.githooks/"} {
		if strings.Contains(slashed, folder) {
			return true
		}
	}
	return list.Has(".pre-commit-config.yaml lefthook.yml", path.Base(name))
}

// IsFile reports whether a path's extension shows that it is no folder.
func IsFile(name string) bool {
	ext := strings.ToLower(path.Ext(name))
	return ext != path.Base(name) && (list.Has(sourceExtensions, ext) || list.Has(dataExtensions, ext))
}

// Disposable reports whether a resolved path is scratch, build output or a cache.
func (p Project) Disposable(name string) bool {
	relative, inside := p.Relative(name)
	plain := portable(name)
	switch {
	case p.Holds(name), homeOf(folderOf(name)) == folderOf(name):
		return false
	case inside:
		return isOutput(strings.ToLower(relative), true)
	case isTemp(plain):
		return path.Dir(plain) != "/" && plain != "/var/tmp"
	case isSystem(plain):
		inApplication := list.Matches(appFolders, plain) && !strings.Contains(plain, "/lib/")
		return list.Matches(systemCaches, plain) || (inApplication && isOutput(path.Base(plain), false))
	case list.Matches(homeCaches, plain):
		return true
	case homeOf(name) != "" && path.Dir(name) == homeOf(name):
		return list.Has(".cache .npm .pnpm-store node_modules tmp", path.Base(plain))
	}
	// A folder that holds the project is no output, whatever it is called.
	for dir := p.Root; len(dir) > 1; dir = path.Dir(dir) {
		if Within(name, dir) {
			return isOutput(strings.ToLower(name[len(dir):]), false)
		}
	}
	return isOutput(plain, false)
}

// IsScratch reports whether a resolved path lies in a temporary folder that is not the project.
func (p Project) IsScratch(name string) bool {
	_, inside := p.Relative(name)
	return !inside && isTemp(portable(name)) && p.Disposable(name)
}

// isOutput reports whether a path is, or lies in, build output.
func isOutput(plain string, inProject bool) bool {
	const sourceFolders = "src internal"
	inSource := false
	parent := ""
	for name := range strings.SplitSeq(plain, "/") {
		if name == ".git" {
			return list.Has(".lock .sample", path.Ext(plain))
		}
		// A project of its own below src has its own output: src/web/dist, src/App/obj.
		inSubproject := inProject && inSource && !list.Has(sourceFolders, parent)
		if inSubproject && list.Has("dist bin obj", name) {
			return true
		}
		switch outputs().kind(name) {
		case anywhere:
			return true
		case besideSource:
			if !inSource {
				return true
			}
		case inProjectOnly:
			isPackage := list.Has(packageFolders, parent) && !strings.Contains(name, ".")
			if inProject && !inSource && !isPackage {
				return true
			}
		}
		inSource = inSource || list.Has(sourceFolders, name)
		parent = name
	}
	ext := path.Ext(plain)
	return ext == ".pyc" || (inProject && list.Has(outputExtensions, ext))
}
