package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	release "github.com/healthbridge/healthbridge/internal/version"
	"github.com/healthbridge/healthbridge/kube/internal/injector/record"
	"github.com/healthbridge/healthbridge/kube/internal/injector/sizing"
)

// Options is what the command line, the webhook and a pod's annotations let users choose.
type Options struct {
	Image      string
	PullPolicy corev1.PullPolicy // "" leaves it to Kubernetes
	// Resources are for a Burstable pod. Other classes get what keeps them in their class.
	Resources sizing.Resources
	// Port is the first port to try.
	Port uint16
	// Classic adds a plain container instead of a native sidecar.
	Classic bool
	// KeepLiveness leaves alone the probes that can restart a container: liveness and startup.
	KeepLiveness bool
	// RunAsUser, if set, is the sidecar's user where the manifest does not call for another.
	RunAsUser *int64
	// PreferNative writes kubelet's own grpc probe wherever that does the same job.
	PreferNative bool
	// AssumeImmutable takes it that Secrets and ConfigMaps do not change under a running pod.
	AssumeImmutable bool

	version string
	given   []string // the names of the flags and annotations that were set
	// imageNamed is true if a flag, an annotation or a record has set Image.
	imageNamed bool
}

// DefaultOptions returns the options of an injector of this version that is given no flags.
func DefaultOptions(version string) Options {
	return Options{
		version: version,
		Image:   release.SidecarImage(version),
		// The sidecar binds before the app does, so this is a port that no app is known to use undeclared.
		Port:      28086,
		Resources: sizing.Defaults(),
	}
}

// option is one setting, as a flag, as an annotation and in a pod's record. It is a [pflag.Value].
type option struct {
	name, usage string
	kind        string // "bool" for a switch
	get         func() string
	set         func(string) error
	given       *[]string
}

func (v option) String() string { return v.get() }
func (v option) Type() string   { return v.kind }

func (v option) Set(text string) error {
	// Copies of the options share the list, so it is never extended in place.
	*v.given = append(slices.Clip(*v.given), v.name)
	return v.set(strings.TrimSpace(text))
}

const (
	imageOption    = record.ImageSetting
	livenessOption = "liveness"
)

func (o *Options) isGiven(name string) bool { return slices.Contains(o.given, name) }

// options returns every option, bound to o.
func (o *Options) options() []option {
	r := &o.Resources
	all := []option{
		{name: imageOption, usage: "the sidecar's `IMAGE`; required, unless the pod has a sidecar already or this program was built with a default image", get: func() string { return o.Image }, set: o.setImage},
		{name: "image-pull-policy", usage: "the sidecar's image pull `POLICY`: Always, IfNotPresent or Never", get: func() string { return string(o.PullPolicy) }, set: o.setPullPolicy},
		quantityOption(&r.CPURequest, "cpu-request", "the sidecar's CPU request, a `QUANTITY` or 0 for none"),
		quantityOption(&r.CPULimit, "cpu-limit", "the sidecar's CPU limit, a `QUANTITY`; by default, the sidecar gets a limit only if all of the pod's other containers have one"),
		quantityOption(&r.MemoryRequest, "memory-request", "the sidecar's memory request, a `QUANTITY` or 0 for none"),
		quantityOption(&r.MemoryLimit, "memory-limit", "the sidecar's memory limit, a `QUANTITY` or 0 for none"),
		{name: "port", usage: "the sidecar's `PORT`; if the pod mentions that port, the next free one is used", get: func() string { return strconv.Itoa(int(o.Port)) }, set: o.setPort},
		{name: "run-as-user", usage: "the `UID` that the sidecar runs as; set it if a probe opens a unix socket or a private key, and the pod has no runAsUser", get: o.user, set: o.setUser},
		{name: livenessOption, usage: "the `MODE` for liveness and startup probes: \"convert\" converts them, and \"keep\" leaves them as exec probes", get: o.liveness, set: o.setLiveness},
		switchOption(&o.Classic, "classic", "add the sidecar as an ordinary container and not as an init container, for clusters before 1.29"),
		switchOption(&o.PreferNative, "prefer-native", "write kubelet's own grpc probe wherever that does the same job"),
		switchOption(&o.AssumeImmutable, "assume-immutable", "assume that Secrets and ConfigMaps never change, and so also convert probes that read one through an environment variable or a subPath"),
	}
	for i := range all {
		all[i].given = &o.given
	}
	return all
}

// AddFlags binds a flag to each option. Call [Options.Validate] once they are parsed.
func (o *Options) AddFlags(fs *pflag.FlagSet) {
	for _, v := range o.options() {
		flag := fs.VarPF(v, v.name, "", v.usage)
		if v.kind == "bool" {
			flag.NoOptDefVal = "true"
		}
		if v.name == imageOption && o.RequireImage() != nil {
			flag.DefValue = "" // the stand-in is no default to show
		}
	}
}

func quantityOption(dest *resource.Quantity, name, usage string) option {
	return option{name: name, usage: usage, get: dest.String, set: func(text string) error {
		const longest = 32 // a huge exponent takes minutes to compare
		_, exponent, _ := strings.Cut(strings.ToLower(text), "e")
		if len(text) <= longest && len(exponent) <= len("+10") {
			if q, err := resource.ParseQuantity(text); err == nil && q.Sign() >= 0 {
				*dest = q
				return nil
			}
		}
		return errors.New("write a Kubernetes quantity, such as 10m for CPU or 32Mi for memory")
	}}
}

func switchOption(dest *bool, name, usage string) option {
	return option{name: name, usage: usage, kind: "bool", get: func() string { return strconv.FormatBool(*dest) }, set: func(text string) (err error) {
		if *dest, err = strconv.ParseBool(strings.ToLower(text)); err != nil {
			return errors.New("use true or false")
		}
		return nil
	}}
}

func (o *Options) setPullPolicy(text string) error {
	for _, policy := range []corev1.PullPolicy{"", corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever} {
		if strings.EqualFold(text, string(policy)) {
			o.PullPolicy = policy
			return nil
		}
	}
	return errors.New("use Always, IfNotPresent or Never")
}

// leastPort is the lowest that a process with no privilege may bind.
const leastPort = 1024

func (o *Options) setPort(text string) error {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port < leastPort {
		return errors.New("use a number from 1024 to 65535; the sidecar has no right to bind a lower port")
	}
	o.Port = uint16(port)
	return nil
}

func (o *Options) user() string {
	if o.RunAsUser == nil {
		return ""
	}
	return strconv.FormatInt(*o.RunAsUser, 10)
}

func (o *Options) setUser(text string) error {
	if text == "" {
		o.RunAsUser = nil
		return nil
	}
	uid, err := strconv.ParseInt(text, 10, 32)
	if err != nil || uid < 0 {
		return errors.New("use a numeric user ID, such as 1000")
	}
	o.RunAsUser = &uid
	return nil
}

func (o *Options) liveness() string {
	if o.KeepLiveness {
		return "keep"
	}
	return "convert"
}

func (o *Options) setLiveness(text string) error {
	mode := strings.ToLower(text)
	if mode != "convert" && mode != "keep" {
		return errors.New("use convert or keep")
	}
	o.KeepLiveness = mode == "keep"
	return nil
}

// ValidateGiven is like [Options.Validate], but compares a request with its limit only if both flags were given.
// A pod's record may hold the other one.
func (o *Options) ValidateGiven() error {
	given := *o
	r := &given.Resources
	for name, quantity := range map[string]*resource.Quantity{
		"cpu-request": &r.CPURequest, "cpu-limit": &r.CPULimit, "memory-request": &r.MemoryRequest, "memory-limit": &r.MemoryLimit,
	} {
		if !o.isGiven(name) {
			*quantity = resource.Quantity{}
		}
	}
	return given.Validate()
}

// Validate refuses options that would give a pod that cannot be created or cannot start.
func (o *Options) Validate() error {
	if o.isGiven(imageOption) {
		return cmp.Or(o.validateValues(), o.refuseOlderImage())
	}
	return o.validateValues()
}

func (o *Options) validateValues() error {
	r := &o.Resources
	// The container runtime cannot start a process in much less, and "32m" is thousandths of a byte.
	leastMemory := resource.MustParse("8Mi")
	switch {
	case o.Image == "" || strings.ContainsFunc(o.Image, func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }):
		return errors.New("--image is not an image's name; write one such as example.com/healthbridge:v1")
	case !r.MemoryLimit.IsZero() && r.MemoryLimit.Cmp(leastMemory) < 0:
		return fmt.Errorf("--memory-limit %s is too little to start in; use %s or more, with the unit Mi", &r.MemoryLimit, &leastMemory)
	case !r.CPULimit.IsZero() && r.CPURequest.Cmp(r.CPULimit) > 0:
		return fmt.Errorf("--cpu-request %s is over --cpu-limit %s; change one", &r.CPURequest, &r.CPULimit)
	case !r.MemoryLimit.IsZero() && r.MemoryRequest.Cmp(r.MemoryLimit) > 0:
		return fmt.Errorf("--memory-request %s is over --memory-limit %s; change one", &r.MemoryRequest, &r.MemoryLimit)
	}
	return nil
}
