package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/apimirror/apimirror/api/sandbox"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the status page")

func TestThePageShowsMarkupAsTextAndFitsANarrowScreen(t *testing.T) {
	const markup = `<img src=x onerror="document.title='run'"><script>document.title='run'</script>`
	w := newWorld(t, sandbox.Options{}, 1200)
	w.Put("things", markup, fields{"updated_at": "never"}, silent)
	w.action("activate-order", w.receiver().url, whenPaid)
	p := w.command("run").spawn()
	p.ready()
	w.await("(1200,1,t)", "select (rows, failed, loaded_at is not null) from mirror._status")
	w.db.MustExec("update mirror_internal.marks set error = $1", markup)
	w.exec(`insert into mirror_internal.changes select 'things', date_trunc('hour', now()) - h * interval '1 hour', source, n * (1 + h % 5)
		from generate_series(0, 23) h, (values ('webhook', 40), ('feed', 3), ('poll', 6), ('audit', 1)) s (source, n)`)

	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := chromedp.NewExecAllocator(t.Context(), options...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	for _, width := range []int64{1000, 360} {
		w.must(chromedp.Do(ctx, chromedp.EmulateViewport(width, 600), chromedp.Navigate(p.logged(adminURL))))
		text, textErr := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
		facts, factsErr := chromedp.Run(ctx, chromedp.Evaluate[string](`[document.title, document.querySelectorAll('img, script').length,
			performance.getEntriesByType('resource').length, document.documentElement.scrollWidth <= innerWidth, document.querySelectorAll('.plot .poll').length].join()`))
		picture, pictureErr := chromedp.Run(ctx, chromedp.FullScreenshot(100))
		w.must(errors.Join(textErr, factsErr, pictureErr))
		w.same("(1) apimirror: mirror,0,0,true,24", facts)
		w.mentions(text, markup, "1,200", "apimirror retry things", "700 of 3,500 changes", "activate-order")
		if *screenshots != "" {
			w.must(os.WriteFile(filepath.Join(*screenshots, fmt.Sprint(width, ".png")), picture, 0o644))
		}
	}
}
