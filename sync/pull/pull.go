package pull

import (
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/read"
	"github.com/apimirror/apimirror/api/transport"
	"github.com/apimirror/apimirror/sync/inbox"
	"github.com/apimirror/apimirror/sync/jobs"
	"github.com/apimirror/apimirror/sync/store"
)

// Accounts are those of a mirror that has many.
type Accounts interface {
	// Get is false for an account that is not to be read just now.
	Get(name string) (api.Account, *transport.Client, bool)
}

// Options configure a Puller.
type Options struct {
	Client    *transport.Client // of the one account. With Accounts, it only tells the limits that each has.
	Accounts  Accounts          // nil for a mirror without
	Resources []*read.Resource  // parents first
	Feed      *api.Feed         // nil if none is read
	// Streams is how many streams of a resource may be read at once, for each priority.
	Streams int
}

// Puller reads one provider into one store.
type Puller struct {
	options Options
	store   *store.Store
	inbox   *inbox.Inbox
	readers map[string]*Reader
	feed    *feedReader
	sweeps  chan struct{}
	faults  faults
	clocks  singleflight.Group // by account
}

// Reader reads one resource.
type Reader struct {
	// Listed counts the records that the present or last sweep or comparison has read.
	Listed atomic.Int64
	// Total is the provider's own count of what that sweep has to read, or 0.
	Total atomic.Int64
	// Polled counts those that polls have read.
	Polled atomic.Int64

	*Puller
	table    *store.Table
	resource *read.Resource
	parent   *Reader
	healths  sync.Map // a *health for each account
	learned  learned
	getProof getProof
	listing  listing
	tails    tails
	probed   atomic.Int32 // streams that this round has tested for a recent window

	answers       *jobs.Batcher[answer]
	urgent, later *jobs.Batcher[listedPage]
	marks         hand
	tasks         *queue
	serving       atomic.Bool // a list is serving the marks
	lag           atomic.Pointer[lag]
}

const (
	// maxSweeps bounds memory. Any one sweep can keep the API's connections busy.
	maxSweeps = 4
	// batchBytes is large enough to make a commit's cost small, and small enough that a hint does not wait for it.
	batchBytes = 768 << 10
)

// New makes no request.
func New(s *store.Store, in *inbox.Inbox, options Options) *Puller {
	p := &Puller{options: options, store: s, inbox: in, readers: map[string]*Reader{}, sweeps: make(chan struct{}, maxSweeps)}
	p.faults.logged.Interval = 30 * time.Second
	for _, resource := range options.Resources {
		r := &Reader{Puller: p, table: s.Table(resource.Name), resource: resource}
		if resource.Parent != nil {
			r.parent = p.readers[resource.Parent.Name]
		}
		r.learned.habits.Learned = r.noteHabit
		r.answers = jobs.NewBatcher(1, batchBytes, func(a answer) int { return len(a.JSON) + 1000 }, r.applyAnswers)
		// These have one writer, where a sweep has two or more.
		r.urgent = jobs.NewBatcher(1, 2*batchBytes, listedPage.bytes, r.applyPages)
		r.later = jobs.NewBatcher(writers(), batchBytes, listedPage.bytes, r.applyPages)
		r.tasks = p.newQueue(r.table.Streams, r)
		p.readers[resource.Name] = r
	}
	if options.Feed != nil {
		p.feed = &feedReader{Puller: p}
		p.feed.tasks = p.newQueue(s.FeedStreams, p.feed)
	}
	return p
}

// Reader returns the reader of a configured resource.
func (p *Puller) Reader(resource string) *Reader { return p.readers[resource] }

// Concurrency is the most requests of one account that are in flight at once.
func (p *Puller) Concurrency() int { return p.options.Client.Concurrency() }

// Table is where the resource is mirrored.
func (r *Reader) Table() *store.Table { return r.table }

// depth counts the parts of the resource's scopes. A resource with none is flat: it has a single stream.
func (r *Reader) depth() int {
	if r.parent != nil {
		return r.parent.depth() + 1
	}
	if r.options.Accounts != nil {
		return 1
	}
	return 0
}

func (r *Reader) root() *Reader {
	if r.parent != nil {
		return r.parent.root()
	}
	return r
}
