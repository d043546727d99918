package main

import (
	"errors"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// A case need not use all of these.
const preamble = `package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"

	"example.com/boats/api/v1"
	"example.com/boats/internal/controller"
	"example.com/boats/internal/limits"
	_ "example.com/boats/internal/registry"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	_ "k8s.io/client-go/plugin/pkg/client/auth"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)
`

const makeManager = "mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})\nif err != nil { os.Exit(1) }\n"

func projectOf(files map[string]string) fstest.MapFS {
	project := fstest.MapFS{}
	for name, text := range files {
		if !strings.Contains(text, "package ") {
			text = preamble + text
		}
		project[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return project
}

func TestAUsualMainFile(t *testing.T) {
	const original = `
var (
	scheme   = runtime.NewScheme()
	setupLog = ctrl.Log.WithName("setup")
)

func init() {
	must(v1.AddToScheme(scheme))
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	var probes string
	var crew int
	flag.StringVar(&probes, "probes", ":8081", "")
	flag.IntVar(&crew, "crew", 4, "")
	flag.Parse()
	ctrl.SetLogger(newLogger())

	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme:                 scheme,
		HealthProbeBindAddress: probes,
	})
	if err != nil {
		setupLog.Error(err, "no manager")
		os.Exit(1)
	}
	ctx := ctrl.SetupSignalHandler()
	if err = (&controller.Boat{Crew: crew}).SetupWithManager(ctx, mgr); err != nil {
		setupLog.Error(err, "cannot set up", "controller", "Boat")
		os.Exit(1)
	}
	if os.Getenv("ENABLE_WEBHOOKS") != "false" {
		must(v1.SetupWebhookWithManager(mgr))
	}
	must(mgr.Add(metricsCertWatcher))
	must(mgr.AddHealthzCheck("ping", nil))
	setupLog.Info("starting")
	must(mgr.Start(ctx))
}`
	const expected = header + `

import (
	"context"
	"fmt"

	"example.com/boats/api/v1"
	"example.com/boats/internal/controller"
	_ "example.com/boats/internal/registry"
	"k8s.io/apimachinery/pkg/runtime"
	"oarlock.dev/sdk/operator"
	ctrl "sigs.k8s.io/controller-runtime"
)

var scheme = runtime.NewScheme()

func init() {
	must(v1.AddToScheme(scheme))

	operator.Register(operator.Options{Scheme: scheme}, setup)
}

// setup runs once, while the module is built: it has no cluster, flags, files or environment.
func setup(mgr ctrl.Manager) error {
	crew := 4 // the default of --crew

	var err error
	ctx := context.Background()
	if err = (&controller.Boat{Crew: crew}).SetupWithManager(ctx, mgr); err != nil {
		return fmt.Errorf("cannot set up Boat: %w", err)
	}
	must(v1.SetupWebhookWithManager(mgr))
	return nil
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// A plugin's main never runs.
func main() {}
`
	result, err := scaffold(projectOf(map[string]string{"cmd/main.go": original}), "")
	if err != nil || result.Text != expected {
		t.Errorf("error %v, text:\n%s", err, result.Text)
	}
	if !slices.Equal(result.Notes, []string{"cmd/main.go:40: the flag --crew keeps its default, 4"}) {
		t.Errorf("notes: %q", result.Notes)
	}
}

var shapes = []struct {
	name, main, other string
	has, once, lacks  []string
	// notes has a part of each, in order.
	notes []string
}{
	{
		name: "helpers return errors, and health checks go",
		main: `
var crew int
var probes string
func bind(fs *flag.FlagSet) {
	fs.IntVar(&crew, "crew", 2, "")
	fs.StringVar(&probes, "probes", "", "")
}
func main() {
	bind(flag.CommandLine)
	` + makeManager + `
	checks(mgr)
	everything(mgr)
}
func checks(mgr ctrl.Manager) { _ = mgr.AddReadyzCheck("ping", nil) }
func everything(mgr ctrl.Manager) { boats(mgr) }
func boats(mgr ctrl.Manager) {
	if crew == 0 { return }
	if err := controller.Setup(mgr, crew); err != nil { log.Fatalf("boats: %v", err) }
}`,
		has: []string{
			"crew = 2", `bind(flag.NewFlagSet("", flag.ContinueOnError))`,
			"if err := everything(mgr); err != nil { return err }", "func boats(mgr ctrl.Manager) error {",
			"if crew == 0 { return nil }", `return fmt.Errorf("boats: %v", err)`,
		},
		lacks: []string{"probes", "checks"},
		notes: []string{"--crew"},
	},
	{
		name: "options in a variable",
		main: `
func main() {
	namespace := flag.String("namespace", "docks", "")
	id := "boats"
	options := ctrl.Options{LeaderElectionID: id, NewCache: cache.New}
	if *namespace != "" {
		options.Cache.DefaultNamespaces = map[string]cache.Config{*namespace: {}}
		options.LeaderElectionNamespace = *namespace
	}
	mgr, _ := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
	controller.Setup(mgr)
}`,
		has:   []string{`pointerTo[string]("docks")`, "options.Cache.DefaultNamespaces =", "Cache: options.Cache,"},
		lacks: []string{"Leader", "id :=", "NewCache"},
		notes: []string{"--namespace", "option NewCache"},
	},
	{
		name: "values that come from the manager",
		main: `
func main() {
	config := ctrl.GetConfigOrDie()
	config.QPS = 9
	mgr, err := ctrl.NewManager(config, ctrl.Options{})
	unused := mgr.GetClient()
	server := mgr.GetWebhookServer()
	server.Register("/boats", nil)
	built, spare, err := controller.New(mgr, config)
	if err != nil { log.Fatal(err) }
	log.Print(spare, unused)
	for _, kind := range controller.Kinds {
		if kind == "" { continue }
		err = built.Watch(kind)
		if err != nil { log.Print(err) }
	}
}`,
		has: []string{
			"config := mgr.GetConfig()", `server.Register("/boats", nil)`, "_ = spare if err != nil { return err }",
			`if kind == "" { continue } err = built.Watch(kind) if err != nil { log.Print(err) }`,
		},
		lacks: []string{"unused", "QPS"},
	},
	{
		name: "what is left out is named",
		main: `
func main() {
	` + makeManager + `
	limits.Most = 3
	limits.Load()
	go later(mgr)
	_ = mgr.Add(controller.Sweeper{})
	controller.Setup(mgr)
	_ = mgr.Start(context.TODO())
	controller.After(mgr)
}
func later(mgr ctrl.Manager) { _ = controller.Late{}.SetupWithManager(mgr) }`,
		has:   []string{"limits.Most = 3 controller.Setup(mgr) return nil"},
		lacks: []string{"later", "Sweeper", "After"},
		notes: []string{
			"main.go:26: left out limits.Load()", "main.go:27: left out go later(mgr)", "mgr.Add(controller.Sweeper{})",
			"controller.After(mgr)", "controller.Late{}.SetupWithManager(mgr)",
		},
	},
	{
		name: "conditions stay",
		main: `
func main() {
	port := os.Getenv("PORT")
	if port == "" { log.Fatal("no port") }
	if len(os.Args) > 1 { os.Exit(0) }
	` + makeManager + `
	switch os.Getenv("MODE") {
	case "sea":
		controller.Sea(mgr, port)
	default:
		log.Print("ashore")
	}
	if !limits.Hooks { return }
	controller.Hooks(mgr)
}`,
		has: []string{
			`if port == "" { return fmt.Errorf("no port") }`, `case "sea": controller.Sea(mgr, port) default: }`,
			"if !limits.Hooks { return nil } controller.Hooks(mgr)",
		},
		lacks: []string{"os.Args"},
		notes: []string{`os.Getenv("PORT")`, `os.Getenv("MODE")`},
	},
	{
		name: "a function that main calls",
		main: `
var crew int
func main() {
	flag.IntVar(&crew, "crew", 5, "")
	if err := run(context.TODO(), "docks"); err != nil { os.Exit(1) }
}
func run(ctx context.Context, place string) error {
	inner, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})
	if err != nil { return err }
	if err := controller.Setup(inner, mgr, crew, place); err != nil { return limits.Wrap(err) }
	return mgr.Start(inner)
}`,
		has:   []string{"crew = 5", "ctx := context.Background()", "context.WithCancel(ctx) _ = stop", "return limits.Wrap(err)"},
		lacks: []string{"run(", "Start", "defer"},
		notes: []string{"--crew", "parameter place"},
	},
	{
		name: "a command",
		main: `
func main() {
	var crew int
	command := &cobra.Command{RunE: func(*cobra.Command, []string) error {
		mgr, _ := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})
		return controller.Setup(mgr, crew)
	}}
	command.Flags().IntVarP(&crew, "crew", "c", 6, "")
	_ = command.Execute()
}`,
		has:   []string{"crew := 6", "return controller.Setup(mgr, crew) }"},
		lacks: []string{"cobra"},
		notes: []string{"--crew"},
	},
	{
		name: "several files, whose names clash",
		main: `
const (
	small = iota
	large
)
type boat struct{ size int }
func main() {
	operator := newManager()
	v1.Setup(operator, boat{large}, setup())
}`,
		other: `package main
import (
	"example.com/docks/v1"
	"example.com/go-ropes/v2"
	"example.com/anchor_chain"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)
func (b boat) Reconcile() { v1.Moor(ropes.Long, anchors.Heavy) }
func setup() int { return 1 }
func newManager() manager.Manager {
	mgr, _ := manager.New(nil, manager.Options{Scheme: v1.Scheme})
	v1.Index(mgr)
	return mgr
}`,
		has: []string{
			"small = iota", "func (b boat) Reconcile() { v1.Moor(", `ropes "example.com/go-ropes/v2"`,
			`anchors "example.com/anchor_chain"`, `v12 "example.com/boats/api/v1"`, "v12.Setup(operator,",
			"operator2.Register(operator2.Options{Scheme: v1.Scheme}, setup2)", "func setup2(operator manager.Manager)",
		},
		lacks: []string{"newManager"},
		notes: []string{"left out v1.Index(mgr)"},
	},
	{
		name: "what the options and the set-up both need exists once",
		main: `
func main() {
	var file, flavour string
	flag.StringVar(&file, "file", "boats.yaml", "")
	flag.StringVar(&flavour, "flavour", "salt", "")
	options, settings, err := limits.Load(file)
	if err != nil { log.Fatal(err) }
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
	built, spare := controller.New(mgr, settings, flavour)
	if err = built.Watch(); err != nil { log.Fatal(err) }
}`,
		has: []string{
			"limits.Load(file) if err != nil { panic(err) }", "setup := func(mgr ctrl.Manager) error { flavour :=",
			"_ = spare", "err != nil { return err }",
		},
		once:  []string{"limits.Load", "boats.yaml"},
		lacks: []string{"_ = settings", "var file"},
		notes: []string{"--file", "--flavour"},
	},
	{
		name: "shared values keep their blocks and their order",
		main: `
func run(ctx context.Context) {
	place := "docks"
	first := place
	var isNarrow bool
	if chosen := limits.Place(ctx); chosen != "" {
		place = chosen
		isNarrow = true
		if limits.Closed { return }
	}
	mgr, _ := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Cache: limits.Cache(place)})
	controller.Setup(ctx, mgr, first, isNarrow)
}`,
		has:  []string{"first := place var isNarrow bool if chosen", "place = chosen isNarrow = true }"},
		once: []string{"limits.Place", `"docks"`, "ctx :=", "var isNarrow"},
	},
	{
		name: "flags that are declared together",
		main: `
var harbour, probes string
func main() {
	var metrics, url, mode, late string
	var depth int64
	var spare, size = limits.Spare(), 3
	flag.StringVar(&harbour, "harbour", "north", "")
	flag.StringVar(&probes, "probes", "", "")
	flag.StringVar(&metrics, "metrics", ":8080", "")
	flag.StringVar(&url, "url", "", "")
	flag.Int64Var(&depth, "depth", 60, "")
	flag.IntVar(&size, "size", size, "")
	if limits.Modes { flag.StringVar(&mode, "mode", "sail", "") }
	early := late
	flag.StringVar(&late, "late", "yes", "")
	mgr, _ := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: limits.Serve(metrics, probes, spare)})
	controller.Setup(mgr, harbour, url, depth, size, mode, early, late)
}`,
		has: []string{
			"var harbour string", "var mode, late string", "var size = 3", `url := "" // the default of --url`,
			"var depth int64 = 60 // the default of --depth", `mode = "sail"`, `late = "yes"`, "func setup(",
		},
		lacks: []string{"metrics", "probes", "spare", "_ ="},
		notes: []string{"--harbour", "--url", "--depth", "--size", "--mode", "--late"},
	},
	{
		name: "a function that waits for certificates",
		main: `
func main() {
	config := ctrl.GetConfigOrDie()
	if err := limits.BootstrapCerts(config); err != nil { os.Exit(1) }
	mgr, err := ctrl.NewManager(config, ctrl.Options{})
	certsReady := make(chan struct{})
	if limits.Rotates {
		if err = limits.Manage(mgr, certsReady); err != nil { os.Exit(1) }
	} else {
		close(certsReady)
	}
	go boats(mgr, certsReady)
	go docks(certsReady, mgr)
	_ = mgr.AddReadyzCheck("certs", limits.Closed(certsReady))
}
func boats(mgr ctrl.Manager, ready chan struct{}) {
	<-ready
	if err := controller.Boats(mgr); err != nil { log.Fatal(err) }
}
func docks(ready <-chan struct{}, mgr ctrl.Manager) error {
	limits.WaitFor(ready)
	return controller.Docks(mgr)
}`,
		has:   []string{"if err := boats(mgr, certsReady); err != nil", "if err := docks(certsReady, mgr); err != nil"},
		once:  []string{"close(certsReady)"},
		lacks: []string{"<-ready", "limits"},
		notes: []string{
			"limits.BootstrapCerts(config): the host makes", "limits.Manage(mgr, certsReady): the host makes",
			"now runs at once", "now runs at once",
		},
	},
	{
		name: "a literal that waits for certificates, and a wait for something else",
		main: `
func main() {
	` + makeManager + `
	finished := make(chan struct{})
	tideReady := make(chan struct{})
	rotate(mgr, finished)
	limits.Tide(mgr, tideReady)
	go func() {
		<-finished
		controller.Boats(mgr)
	}()
	go sail(mgr, tideReady)
	go serve(finished)
}
func serve(finished chan struct{}) {
	<-finished
	limits.Serve()
}
func rotate(mgr ctrl.Manager, finished chan struct{}) { defer close(finished) }
func sail(mgr ctrl.Manager, ready chan struct{}) { <-ready }`,
		has:   []string{"limits.Tide(mgr, tideReady)", "controller.Boats(mgr)"},
		lacks: []string{"finished", "sail", "serve", "close"},
		notes: []string{
			"left out rotate(mgr, finished)", "now runs at once", "left out go sail(mgr, tideReady)", "left out serve(finished)",
		},
	},
}

func TestOtherShapes(t *testing.T) {
	for _, shape := range shapes {
		t.Run(shape.name, func(t *testing.T) {
			files := map[string]string{"main.go": shape.main}
			if shape.other != "" {
				files["other.go"] = shape.other
			}
			result, err := scaffold(projectOf(files), "")
			if err != nil {
				t.Fatal(err)
			}
			checkCompiles(t, result.Text)
			oneLine := strings.Join(strings.Fields(result.Text), " ")
			for _, part := range shape.has {
				if !strings.Contains(oneLine, part) {
					t.Errorf("it lacks %s", part)
				}
			}
			for _, part := range shape.once {
				if count := strings.Count(oneLine, part); count != 1 {
					t.Errorf("it has %s %d times", part, count)
				}
			}
			for _, part := range shape.lacks {
				if strings.Contains(oneLine, part) {
					t.Errorf("it has %s", part)
				}
			}
			if !slices.EqualFunc(result.Notes, shape.notes, strings.Contains) {
				t.Errorf("the notes are %q", result.Notes)
			}
			t.Log(result.Text)
		})
	}
}

type noImporter struct{}

func (noImporter) Import(string) (*types.Package, error) {
	return nil, errors.New("absent")
}

// checkCompiles finds what can be found without the imported packages.
func checkCompiles(t *testing.T, text string) {
	t.Helper()
	if formatted, err := format.Source([]byte(text)); err != nil || string(formatted) != text {
		t.Errorf("it is not formatted: %v", err)
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, "main.go", text, 0)
	if err != nil {
		t.Fatal(err)
	}
	config := types.Config{Importer: noImporter{}, Error: func(err error) {
		if !strings.Contains(err.Error(), "could not import") {
			t.Error(err)
		}
	}}
	_, _ = config.Check("main", positions, []*ast.File{file}, nil)
}

func TestThePackageIsFoundOrTheReasonGiven(t *testing.T) {
	plain := "func main() {\n" + makeManager + "controller.Setup(mgr)\n}"
	two := map[string]string{"cmd/a/main.go": plain, "cmd/b/main.go": plain, "cmd/c/main.go": "func main() {}"}
	cases := []struct {
		files            map[string]string
		chosen, expected string
	}{
		{two, "", "choose with --main among cmd/a, cmd/b"},
		{two, "./cmd/b/main.go", "package cmd/b"},
		{two, "cmd/c", "cmd/c does not call"},
		{two, "cmd/d", "cannot read the package cmd/d"},
		{map[string]string{"main.go": plain, "main_test.go": plain, "main_windows.go": plain}, "", "package ."},
		{map[string]string{"pkg/main.go": plain}, "", "name the one that does with --main"},
		{map[string]string{"main.go": "func main() {"}, "", "main.go:20"},
		{map[string]string{"main.go": "func main() {\n" + makeManager + makeManager + "}"}, "", "both make a manager"},
		{map[string]string{"main.go": "func main() { for {\n" + makeManager + "} }"}, "", "not made by a plain statement"},
		{map[string]string{"main.go": "func main() { app.mgr, _ = ctrl.NewManager(a, b) }"}, "", "a local variable"},
	}
	for _, each := range cases {
		result, err := scaffold(projectOf(each.files), each.chosen)
		got := "package " + result.Package
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, each.expected) {
			t.Errorf("expected %q, got %q", each.expected, got)
		}
	}
}
