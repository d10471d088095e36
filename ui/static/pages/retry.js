// Written into every page, since it cannot count on a fetch: reloads a page that lacks a script or a style.
{
  const [visit] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  const waitMs = (visit?.type === "reload" ? 3000 : 500) * (1 + Math.random());
  let waiting = false;
  // Reloading while the node is out of reach would leave the browser's own error page, which tries nothing.
  const attempt = () =>
    fetch(location.href, { method: "HEAD", cache: "no-store" }).then(
      ({ status }) => (status < 500 ? location.reload() : later()),
      later,
    );
  const later = () => void setTimeout(attempt, waitMs);
  addEventListener(
    "error",
    ({ target, message }) => {
      const isFile = target instanceof HTMLScriptElement || target instanceof HTMLLinkElement;
      // Browsers tell of a failed import() only in words.
      if (waiting || !(isFile || /import.* module/i.test(message))) return;
      waiting = true;
      later();
    },
    true,
  );
}
