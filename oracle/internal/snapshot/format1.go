package snapshot

import (
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// The types in this file and in format1nodes.go are format 1. Each field's name is its key in the JSON, so none may be renamed or removed.
// A field may be added if its zero value means what older files meant. Any other change needs a new format.
// What the fields mean is written at the model's types of the same names.

// File is the JSON document.
type File struct {
	Format       int `json:"headroomSnapshot"`
	At           time.Time
	Config       config
	Hosts        map[string]hostView
	Memory       map[string]memoryUse
	Lasting      map[string]lastingUse `json:",omitempty"`
	Omni         *omniView
	Reservations []reservation
	Freezes      []freeze
	Claims       []claim                 `json:",omitempty"`
	Demands      map[string]demandReport `json:",omitempty"`
	OverLimit    []overLimit             `json:",omitempty"`
}

type config struct {
	Hosts         []hostConfig
	MaxAge        time.Duration
	Omni          bool
	Settle        time.Duration
	Classes       []class
	Timezone      model.Zone
	Lead          time.Duration
	Clusters      map[string]clusterPolicy
	OtherClusters clusterPolicy `json:",omitzero"`
	Freezes       []freeze
	Calendar      calendar
}

type hostConfig struct {
	Name, ProviderID string
	// Platform is left out for TrueNAS and for a declared host.
	Platform      string `json:",omitempty"`
	Declared      bool
	DefaultPool   string
	ARCFloor      portion
	FloorShifts   []floorShift  `json:",omitempty"`
	Patience      time.Duration `json:",omitempty"`
	SystemReserve model.Bytes
	VMOverhead    model.Bytes
	SpareNodes    int `json:",omitempty"`
	CPURatio      float64
	KeepFree      portion
	ChargeAllThin bool `json:",omitempty"`
}

type portion struct {
	Size       model.Bytes
	Percent    float64
	PercentCap model.Bytes `json:",omitempty"`
}

type class struct {
	Name, ProviderID string
	Shape            shape
	ReadyMade        bool
	Problem          string
	Intended         shape    `json:",omitzero"`
	Interfaces       []string `json:",omitempty"`
	DataDisk         bool     `json:",omitempty"`
	PinOf            string   `json:",omitempty"`
	IsEstimate       bool     `json:",omitempty"`
	Warnings         []string
}

type shape struct {
	CPUs              int64
	Memory, MinMemory model.Bytes
	Disks             []disk
	Siting            siting `json:",omitzero"`
}

type disk struct {
	Pool, Prefix string
	Selector     string `json:",omitempty"`
	Size         model.Bytes
}

type clusterPolicy struct {
	// Reclaim stands for `reclaim: true`. Any other choice is in ReclaimFor.
	Reclaim                bool
	ReclaimFor             []string `json:",omitempty"`
	Priority               int      `json:",omitempty"`
	Lend                   bool     `json:",omitempty"`
	Guarantee, Limit, Warm map[string]int
	Shifts                 []shift
}

type shift struct {
	Days                   [7]bool
	From, To               time.Duration
	Guarantee, Limit, Warm map[string]int
}

type floorShift struct {
	Days     [7]bool
	From, To time.Duration
	ARCFloor portion
}

type claim struct {
	ID, Cluster, Class string
	Count              int
	Host               string
	Memory             model.Bytes
	Node               string `json:",omitempty"`
	From, Until        time.Time
	Note, Owner        string
	CreatedAt, MetAt   time.Time
	Baseline           model.Bytes
}

type demandReport struct {
	Machines    map[string]int
	Shapes      []shapeDemand
	Pods        map[string]int
	Since, Ends time.Time
	Use         map[string][]part

	Replacement         *replacement `json:",omitempty"`
	ReplacementObstacle string       `json:",omitempty"`
	ReplacementFitAt    time.Time    `json:",omitzero"`
}

type replacement struct {
	Set, Class, Host string
	Shape            shape
}

type shapeDemand struct {
	Host  string
	Shape shape
	Count int
}

type part struct {
	Limit, Pool string
	Node        string `json:",omitempty"`
	Amount      int64
}

type overLimit struct {
	Host, Cluster string
	Since         time.Time
}

type lastingUse struct{ Total, Foreign model.Bytes }

type calendar struct {
	At, Shows time.Time
	Speed     float64
}

type freeze struct {
	ID, Host, Cluster string
	Until             time.Time
	Note, Owner       string
	CreatedAt         time.Time
	FromFile          bool
}

type hostView struct {
	Began, Ended, GuestsChanged time.Time
	Version                     string
	Memory                      model.Bytes
	Cores                       int64
	VMs                         []vm
	Zvols                       []zvol
	Pools                       []pool
	Datasets                    []dataset
	Interfaces                  []string `json:",omitempty"`
	Startable                   *model.Bytes
	KeptFree                    model.Bytes
	Live                        liveMemory
	LiveStopped                 bool
	Warnings                    []string

	Nodes             []nodeView `json:",omitempty"`
	Storages          []storage  `json:",omitempty"`
	Templates         []template `json:",omitempty"`
	Pins, SwapsToDisk bool       `json:",omitempty"`
}

type liveMemory struct {
	ARC, Available     model.Bytes
	NotBefore, Arrived time.Time
}

type memoryUse struct {
	Measured, Suspected, Unlisted, Untouched model.Bytes
}

type vm struct {
	Name, RequestID, UUID string
	State                 string
	Autostart             bool
	AskID                 int64 `json:",omitempty"`
	Incus, Passthrough    bool
	CPUs                  int64
	Memory, MinMemory     model.Bytes
	Zvols                 []string

	Node      string   `json:",omitempty"`
	Disks     []disk   `json:",omitempty"`
	Devices   []string `json:",omitempty"`
	HugePages bool     `json:",omitempty"`
}

type zvol struct {
	Name                               string
	Size, BlockSize, Reserved, Written model.Bytes
}

type pool struct {
	Name, Problem string
	// Plain is set for the pool of a declared host. Only older releases need it, to read the file.
	Plain bool
	Vdevs []vdev
}

type vdev struct {
	Parity, Width int64
	Sector        model.Bytes
	DRAID         bool
}

type dataset struct {
	Name            string
	Available, Used model.Bytes
	HasQuota        bool
	Problem         string
}

type omniView struct {
	Bootstrapped time.Time
	AfterGap     bool
	AsOf         time.Time
	Classes      []class
	Sets         []set
	RequestSets  []requestSet
	Requests     []machineRequest
	ReadyMade    []readyMadeMachine
	Providers    map[string]bool
	Clusters     map[string]talosVersion
}

type set struct {
	ID, Cluster, Class        string
	Count                     int
	Unlimited                 bool
	Nodes                     int
	Removable                 bool
	Stays, Outdated, Handover string `json:",omitempty"`
	ByAdapter                 bool   `json:",omitempty"`
	ControlPlane, TearingDown bool
	Created                   time.Time
}

type requestSet struct {
	ID, ProviderID string
	Count          int
	Shape          shape
	TearingDown    bool
	Created        time.Time
}

type machineRequest struct {
	ID, Set, ProviderID string
	Shape               shape
	UUID                string
	Failed              bool
	Error               string
	TearingDown         bool
	Created             time.Time
}

type readyMadeMachine struct {
	ID          string
	Classes     []string
	Available   bool
	Set         string `json:",omitempty"`
	Shape       shape
	Talos       talosVersion
	Uninstalled bool
}

type talosVersion struct{ Major, Minor uint64 }

type reservation struct {
	ID, Kind, State      string
	Class, Cluster, Host string
	Shape                shape
	Count                int
	Names, Unseen        []string
	Nodes                []string `json:",omitempty"`
	MustPin              bool     `json:",omitempty"`
	Note                 string
	// Owner, Key and Fingerprint identify a request, and so are always left empty.
	Owner, Key, Fingerprint       string
	CreatedAt, ExpiresAt, EndedAt time.Time
}
