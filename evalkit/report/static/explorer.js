// The row explorer. Python has rendered every row; this only chooses which of them to show.
(() => {
  const byId = (id) => document.getElementById(id);
  const { numbers, outcomes, scores, groups, pageSize, blockSize, passed, messages } = JSON.parse(byId("ek-index").textContent);
  const list = byId("ek-rows");
  const form = byId("ek-filters");
  const everyRow = numbers.map((_, at) => at);
  const blocks = [...document.querySelectorAll("script.ek-block")];
  const unpacked = [], texts = [];
  // `latest` numbers the requests, so that a slow one cannot overwrite the answer to a later one.
  let matching = everyRow, page = 0, searched = "", latest = 0;

  const say = (name, values) => messages[name].replace(/\{(\w+)\}/g, (_, key) => values[key]);
  const noMatch = Object.assign(document.createElement("p"), { className: "ek-empty", textContent: say("none") });
  const block = (at) => (unpacked[at] ??= unpack(blocks[at]).then(JSON.parse));
  const rowAt = async (at) => (await block(Math.floor(at / blockSize)))[at % blockSize];
  const allRows = async () => (await Promise.all(blocks.map((_, at) => block(at)))).flat();

  // Users' text, and nothing of ours, stands in elements with dir="auto". It is searched as it is stored: escaped.
  const textOf = (html) => (html.match(/(?<=dir="auto">)[^<]+/g) ?? []).join("\n");
  const entities = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&#34;", "'": "&#39;" };
  const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

  function finder(word, rows) {
    const stored = literal(word.replace(/[&<>"']/g, (sign) => entities[sign]));
    const anywhere = new RegExp(stored, "i");
    // "amp" or "39" must not be found inside an entity.
    const inText = new RegExp(`(?<!&[#\\w]{0,3})${stored}`, "i");
    return (at) => anywhere.test(rows[at]) && inText.test((texts[at] ??= textOf(rows[at])));
  }

  function highlight() {
    if (!window.Highlight) return;
    const found = new Highlight();
    const pattern = new RegExp(searched.split(/\s+/).map(literal).join("|"), "gi");
    for (const { firstChild: node } of searched ? list.querySelectorAll("[dir=auto]") : []) {
      for (const { index, 0: match } of node?.data?.matchAll(pattern) ?? []) {
        found.add(new StaticRange({ startContainer: node, startOffset: index, endContainer: node, endOffset: index + match.length }));
      }
    }
    CSS.highlights.set("found", found);
  }

  async function show(request = ++latest) {
    const start = page * pageSize;
    const shown = matching.slice(start, start + pageSize);
    const count = (number) => number.toLocaleString("en");
    const html = await Promise.all(shown.map(rowAt));
    if (request !== latest) return;
    list.innerHTML = html.join("") || noMatch.outerHTML;
    byId("ek-count").textContent = shown.length
      ? say("page", { first: count(start + 1), last: count(start + shown.length), total: count(matching.length) })
      : say("empty");
    byId("ek-previous").ariaDisabled = page === 0;
    byId("ek-next").ariaDisabled = start + pageSize >= matching.length;
    highlight();
  }

  async function filter(event) {
    const request = ++latest;
    // Scores of different evaluators cannot be ranked together, so sorting by score chooses one.
    const { sort: sorter, evaluator: chooser } = form.elements;
    if (["lowest", "highest"].includes(sorter.value) && chooser.value === "") {
      if (event?.target === chooser) sorter.selectedIndex = 0;
      else chooser.selectedIndex = 1;
    }
    const { search, evaluator, outcome, group, sort } = Object.fromEntries(new FormData(form));
    const chosen = evaluator === "" ? null : Number(evaluator);

    searched = search.trim();
    const rows = searched && (await allRows());
    if (request !== latest) return;

    // One digit for each evaluator, then one for the row as a whole.
    const digits = (at) => (chosen === null ? outcomes[at].slice(0, -1) : outcomes[at][chosen]);
    const overall = (at) => outcomes[at].at(chosen ?? -1);
    matching = everyRow.filter((at) => (outcome === passed ? overall(at) : digits(at)).includes(outcome));
    if (group) {
      const members = new Set(groups[group][chosen ?? "all"] ?? groups[group].any);
      matching = matching.filter((at) => members.has(numbers[at]));
    }
    for (const word of searched.match(/\S+/g) ?? []) matching = matching.filter(finder(word, rows));
    const key = {
      failures: (at) => (chosen === null ? at : overall(at)),
      order: (at) => numbers[at],
      lowest: (at) => scores[chosen][at] ?? Infinity,
      highest: (at) => -(scores[chosen][at] ?? -Infinity),
    }[sort];
    matching.sort((one, other) => key(one) - key(other) || numbers[one] - numbers[other]);
    page = 0;
    await show(request);
  }

  async function turn(step) {
    if (page + step < 0 || (page + step) * pageSize >= matching.length) return;
    page += step;
    await show();
    byId("rows").scrollIntoView();
  }

  async function jump(settings, number) {
    form.reset();
    for (const [name, value] of Object.entries(settings)) form.elements[name].value = value;
    await filter();
    const place = matching.indexOf(numbers.indexOf(number));
    if (place < 0 && number !== undefined) byId("ek-count").textContent = say("absent", { number: number + 1 });
    if (place < 0) {
      byId("rows").scrollIntoView();
      return form.elements.evaluator.focus({ preventScroll: true });
    }
    page = Math.floor(place / pageSize);
    await show();
    const row = list.children[place % pageSize];
    row.open = true;
    row.scrollIntoView();
    row.firstElementChild.focus();
  }

  // While Chinese is being typed, the field holds its spelling in Latin letters.
  form.addEventListener("input", (event) => event.isComposing || filter(event));
  form.addEventListener("compositionend", filter);
  form.elements.search.addEventListener("focus", allRows);
  form.addEventListener("submit", (event) => event.preventDefault());
  byId("ek-previous").addEventListener("click", () => turn(-1));
  byId("ek-next").addEventListener("click", () => turn(1));
  document.addEventListener("ek-row", ({ detail }) => jump({}, detail));
  document.addEventListener("click", (event) => {
    const link = event.target.closest("[data-show]");
    if (link) jump(JSON.parse(link.dataset.show));
    const remote = event.target.closest("a.ek-remote");
    if (!remote) return;
    event.preventDefault();
    const { kind } = remote.dataset;
    const media = Object.assign(document.createElement(kind === "image" ? "img" : "audio"), { controls: true, alt: say("image") });
    // If it cannot be shown here, the link comes back as a plain one.
    media.addEventListener("error", () => {
      remote.className = "ek-small";
      remote.textContent = say("unloaded", { url: remote.href });
      media.replaceWith(remote);
    });
    media.src = remote.href;
    remote.replaceWith(media);
  });
  document.querySelectorAll("[data-scripted]").forEach((element) => (element.hidden = false));
})();
