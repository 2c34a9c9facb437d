package library

import (
	"cmp"
	"strings"
	"sync"

	"github.com/agentgate/agentgate/policy/action/internal/code"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A function is a row of the tables: what the library functions of some names do.
type function struct {
	// owners are the modules whose functions these are. A row without any is for all that have no row of their own.
	owners string
	names  string
	call   libraryCall
	// isValue marks names that count without brackets too, since they only give a path or a word.
	isValue bool
}

// A libraryCall notes what a call does. It returns the call's result, or nil if that is not known.
type libraryCall func(*program, code.Call) []shell.Value

// functionsByName has every language's names, and no two rows are for the same call.
// They count in any language: libraries copy each other's names, and Lua, R, Julia
// and Elixir have no tables of their own.
var functionsByName = sync.OnceValue(func() map[string][]*function {
	index := map[string][]*function{}
	for _, table := range libraries {
		for i := range table {
			for name := range strings.FieldsSeq(table[i].names) {
				index[name] = append(index[name], &table[i])
			}
		}
	}
	return index
})

var libraries = [][]function{
	commonLibrary, pythonLibrary, javaScriptLibrary, rubyLibrary, perlLibrary, phpLibrary, databaseLibrary,
}

// functionFor returns the row for a call, or nil.
func (p *program) functionFor(c code.Call) *function {
	var general *function
	for _, f := range p.functions()[c.Name] {
		if f.owners == "" {
			general = f
		} else if list.Has(f.owners, cmp.Or(c.Owner, c.Opened)) {
			return f
		}
	}
	return general
}

const (
	// NewTempFolder stands for any folder that is made for scratch.
	NewTempFolder = "/tmp/tmp.XXXXXX"
	httpMethods   = "get post put patch request post_form"
)

// commonLibrary has the names that several of the languages use.
var commonLibrary = []function{
	{names: "mkdtemp", call: returns(NewTempFolder), isValue: true},
	{names: "tmpdir", call: returns("/tmp"), isValue: true},
	{names: "home HOME", call: returns("~"), isValue: true},
	{names: "getcwd cwd", call: (*program).workingFolder, isValue: true},
	{names: "chdir", call: (*program).changeFolder, isValue: true},
	{owners: "shlex", names: "split", call: (*program).splitArgument},
	{names: "split", call: (*program).split, isValue: true},
	{names: "glob", call: (*program).glob, isValue: true},
	{names: "scandir", call: (*program).listFolder, isValue: true},
	{names: "join resolve realpath text", call: (*program).joinPath, isValue: true},

	{names: "rmtree", call: (*program).removeTree},
	{owners: "os fs FileUtils Deno", names: "rm remove removeSync rm_f", call: (*program).unlink},
	{names: "rm rmdir rmdirSync remove", call: (*program).removeIfRecursive},
	{names: "unlink", call: (*program).unlink},
	{owners: "os shutil fs promises fs-extra fse File FileUtils Deno", names: "move rename", call: (*program).moveFile},
	{owners: "os FileUtils", names: "replace renames mv", call: (*program).moveFile},
	{names: "renameSync moveSync", call: (*program).moveFile},
	{names: "rename", call: (*program).renamePath},
	{names: "mkdir", call: (*program).makeFolder},
	{names: "open", call: (*program).open},
	{owners: "stdin STDIN $stdin", names: "read readlines binread", call: (*program).readInput},
	{owners: "File IO", names: "read readlines binread", call: (*program).readFile},

	{names: "getenv", call: (*program).variable},
	{owners: "environ ENV env", names: "get fetch", call: (*program).variable},
	{names: "print puts echo pprint", call: (*program).print},
	{owners: "console stdout", names: "log info error write", call: (*program).print},

	{names: "system popen", call: (*program).startProcess},
	{owners: "subprocess child_process shelljs Bun Kernel", names: "run call spawn exec", call: (*program).startProcess},
	{names: "run call spawn exec eval", call: (*program).run},
	{owners: "requests httpx axios http https HTTP Simple", names: httpMethods + " delete", call: (*program).fetch},
	{names: httpMethods, call: (*program).fetchIfURL},
	{names: "Request", call: (*program).fetch},
}

var pythonLibrary = []function{
	{names: "TemporaryDirectory", call: returns(NewTempFolder), isValue: true},
	{names: "gettempdir", call: returns("/tmp"), isValue: true},
	{names: "executable", call: (*program).interpreter, isValue: true},
	{names: "iglob rglob", call: (*program).glob, isValue: true},
	{names: "walk listdir iterdir", call: (*program).listFolder, isValue: true},
	{names: "Path joinpath expanduser abspath str", call: (*program).joinPath, isValue: true},

	{names: "makedirs", call: (*program).makeFolder},
	{names: "read_text read_bytes", call: (*program).readFile},
	{names: "dotenv_values", call: (*program).readDotenv},
	{names: "write_text write_bytes", call: (*program).writeFile},

	{names: "Popen check_call check_output getoutput getstatusoutput", call: (*program).startProcess},
	{names: "urlopen", call: (*program).fetch},
	{
		names: "upload_file upload_fileobj put_object upload_from_filename upload_blob storbinary upload_folder",
		call:  (*program).uploadToCloud,
	},
	{
		names: `delete_bucket terminate_instances delete_db_instance delete_db_cluster delete_stack delete_cluster
			delete_function delete_objects delete_table delete_namespace delete_volume`,
		call: (*program).deleteInCloud,
	},
}

var javaScriptLibrary = []function{
	{names: "mkdtempSync", call: returns(NewTempFolder), isValue: true},
	{names: "homedir", call: returns("~"), isValue: true},
	{names: "__dirname", call: (*program).workingFolder, isValue: true},
	{names: "execPath", call: (*program).interpreter, isValue: true},
	{names: "globSync", call: (*program).glob, isValue: true},
	{names: "readdirSync", call: (*program).listFolder, isValue: true},

	{names: "rimraf rimrafSync emptyDirSync", call: (*program).removeTree},
	{owners: "rimraf fs-extra fse", names: "sync remove removeSync emptyDir", call: (*program).removeTree},
	{names: "rmSync unlinkSync", call: (*program).unlink},
	{names: "mkdirSync", call: (*program).makeFolder},
	{names: "readFile readFileSync readTextFile readTextFileSync createReadStream", call: (*program).readFile},
	{names: "writeFile writeFileSync appendFile appendFileSync", call: (*program).writeFile},

	{names: "execSync execFile execFileSync spawnSync execa execaSync", call: (*program).startProcess},
	{names: "Function runInThisContext", call: (*program).run},
	{names: "fetch", call: (*program).fetch},
}

var rubyLibrary = []function{
	{names: "mktmpdir", call: returns(NewTempFolder), isValue: true},
	{names: "expand_path URI", call: (*program).joinPath, isValue: true},

	{names: "rm_rf rm_r remove_dir remove_entry remove_entry_secure", call: (*program).removeTree},
	{names: "mkdir_p", call: (*program).makeFolder},

	{names: "instance_eval", call: (*program).run},
}

var perlLibrary = []function{
	{names: "tempdir", call: returns(NewTempFolder), isValue: true},
	{names: "remove_tree", call: (*program).removeTree},
}

var phpLibrary = []function{
	{names: "sys_get_temp_dir", call: returns("/tmp"), isValue: true},
	{names: "readfile", call: (*program).readFile},
	{names: "file_get_contents", call: (*program).readFileOrURL},
	{names: "file_put_contents", call: (*program).writeFile},
	{names: "shell_exec passthru", call: (*program).startProcess},
}
