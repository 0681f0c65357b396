// The topology, with a strand on each link for each class of service that it carries.

const LEAST_SHARE = 0.0005; // of the busiest strand; below it nothing is drawn
const LABELLED_LINKS = 12;

const linkName = (link) => link.ends.join("-");
const linkFacts = (link) => [link.mbps && `${link.mbps} Mbit/s`, link.delay && `${link.delay} ms`].filter(Boolean).join(", ");

// The largest font at which nodes keep apart, and the names that go with it. Crowded nodes get short names, then none.
function nodeLabels(nodes, others, largest) {
  const fontFor = (names) => {
    const wide = 0.68 * Math.max(...names.map((name) => name.length)) + 1.1;
    const room = nodes.flatMap((one, at) =>
      [...nodes.slice(0, at), ...others].map((other) => Math.max(Math.abs(one.x - other.x) / wide, Math.abs(one.y - other.y) / 2.2)));
    return Math.min(largest, ...room);
  };
  const full = nodes.map((node) => node.name), short = full.map((name) => name.replace(/^(.)\D*(\d+)$/, "$1$2"));
  for (const [names, least] of [[full, Math.max(8, 0.55 * largest)], [new Set(short).size === short.length ? short : full, 8]]) {
    const font = fontFor(names);
    if (font >= least) return { font, names };
  }
  return { font: Math.max(3, Math.min(8, fontFor([""]))), names: full.map(() => "") };
}

function drawNodes(nodes, kind, { font, names }) {
  return nodes.map((node, at) => {
    const width = font * (names[at] ? 0.68 * names[at].length + 0.8 : 1), height = font * (names[at] ? 1.7 : 1);
    const corner = kind === "host" ? height / 2 : height / 5;
    return svg("g", { class: kind, transform: `translate(${node.x} ${node.y})` },
      svg("title", {}, node.name),
      svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: corner }),
      svg("text", { class: "middle", y: 0.35 * font, "font-size": font }, names[at]));
  });
}

function drawLink(link, from, to, onLink) {
  const length = Math.hypot(to.x - from.x, to.y - from.y), angle = Math.atan2(to.y - from.y, to.x - from.x);
  const strands = SERVICES.map(() => svg("line", { x2: length })), title = svg("title");
  // Off the middle, where the links of a leaf-spine network cross.
  const cross = svg("path", { class: "cross", d: `M${0.35 * length - 12} -12l24 24m0-24l-24 24` });
  const group = svg("g",
    {
      class: link.trunk ? "link trunk" : "link",
      "data-link": linkName(link),
      transform: `translate(${from.x} ${from.y}) rotate(${(angle * 180) / Math.PI})`,
      onclick: () => link.trunk && onLink?.(linkName(link)),
    },
    title, svg("line", { class: "reach", x2: length }), svg("line", { class: "cable", x2: length }), strands, cross);
  return { link, length, group, strands, title, flipped: Math.cos(angle) < 0 };
}

// `network` is what views/layout.py gives. `show` takes each link's Mbit/s for each service.
function drawNetwork(network, { width, height, font, onLink }) {
  const side = network.nodes.some((node) => node.x === 0) ? 2.6 * font : font / 2; // tiers bring their own margin
  const nodes = network.nodes.map((node) => (
    { ...node, x: side + node.x * (width - 2 * side), y: font + node.y * (height - 2 * font) }));
  const named = new Map(nodes.map((node) => [node.name, node]));
  const links = network.links.map((link) => drawLink(link, ...link.ends.map((end) => named.get(end)), onLink));
  const trunks = network.links.filter((link) => link.trunk);
  const labelled = new Set(trunks.map(linkFacts)).size > 1 && trunks.length <= LABELLED_LINKS
    ? links.filter(({ link, length }) => link.trunk && linkFacts(link) && length > 8 * font).map(({ link }) => link) : [];
  const along = (link, share) => {
    const [from, to] = link.ends.map((end) => named.get(end));
    return { x: Math.round(from.x + share * (to.x - from.x)), y: Math.round(from.y + share * (to.y - from.y)) };
  };
  const middles = labelled.map((link) => JSON.stringify(along(link, 0.5)));
  const facts = labelled.map((link, at) => {
    const isCrossed = middles.indexOf(middles[at]) !== middles.lastIndexOf(middles[at]);
    const { x, y } = along(link, isCrossed ? 0.72 : 0.5), lines = linkFacts(link).split(", "), size = 0.7 * font;
    return svg("g", { class: "facts", transform: `translate(${x} ${y})`, "font-size": size },
      svg("rect", { x: -3 * size, y: -0.6 * size * lines.length, width: 6 * size, height: 1.2 * size * lines.length, rx: 4 }),
      lines.map((line, row) => svg("text", { class: "middle soft", y: size * (0.95 + 1.2 * row - 0.6 * lines.length) }, line)));
  });
  const switches = nodes.filter((node) => !node.host), hosts = nodes.filter((node) => node.host);
  const switchLabels = nodeLabels(switches, [], font);
  const element = picture(width, height, "network", "The topology, with the traffic on each link",
    links.map((one) => one.group), facts,
    drawNodes(hosts, "host", nodeLabels(hosts, switches, 0.85 * switchLabels.font)),
    drawNodes(switches, "switch", switchLabels));
  const widest = Math.max(3, Math.min(0.8 * font, (0.14 * width) / Math.sqrt(2 * links.length)));

  function show(mbps, { top, only = null, cut = [] }) {
    links.forEach(({ link, group, strands, title, flipped }, at) => {
      const isCut = cut.includes(linkName(link));
      const widths = mbps[at].map((rate, service) =>
        isCut || rate <= LEAST_SHARE * top || (only && only !== SERVICES[service]) ? 0 : widest * (0.2 + 0.8 * Math.sqrt(rate / top)));
      const gap = widest / 10;
      let edge = -widths.reduce((sum, one) => sum + (one && one + gap), -gap) / 2;
      strands.forEach((line, service) => {
        const y = (edge + widths[service] / 2) * (flipped ? -1 : 1);
        furnish(setStrand(line, SERVICES[service], widths[service]), { y1: y, y2: y }, []);
        edge += widths[service] && widths[service] + gap;
      });
      group.classList.toggle("cut", isCut);
      const rates = SERVICES.map((service, index) => `${service}: ${brief(mbps[at][index])} Mbit/s`);
      title.textContent = [`${linkName(link)} ${linkFacts(link)}`, ...rates].join("\n");
    });
  }
  return { element, show };
}
