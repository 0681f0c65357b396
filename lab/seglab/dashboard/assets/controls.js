// The controls: routing, load, links and Finish. They show what the lab says, not what was clicked.

// `send` passes a control to the lab.
function controls(setup, send) {
  const trunks = setup.network.links.filter((link) => link.trunk).map(linkName);
  const routings = [...byId("routing").children], load = byId("load"), link = byId("link");
  let cut = [], sliding = false;

  const showLoad = (share) => (byId("load-value").value = `${Math.round(100 * share)}%`);
  const showLink = () => (byId("toggle-link").textContent = cut.includes(link.value) ? "Mend" : "Fail");
  function toggleLink(name) {
    link.value = name;
    send({ [cut.includes(name) ? "mend" : "fail"]: name });
  }

  routings.forEach((button) => (button.onclick = () => send({ routing: button.value })));
  load.oninput = () => {
    sliding = true;
    showLoad(load.value);
  };
  load.onchange = () => send({ load: +load.value }).then(() => (sliding = false));
  fill(link, trunks.map((name) => html("option", {}, name))).onchange = showLink;
  byId("links").hidden = !trunks.length;
  byId("toggle-link").onclick = () => toggleLink(link.value);
  byId("finish").onclick = () => send({ finish: true });

  function show(state) {
    cut = state.cut;
    routings.forEach((button) => button.setAttribute("aria-pressed", button.value === state.asked));
    if (!sliding) {
      load.max = Math.max(load.max, state.load);
      load.value = state.load;
      showLoad(state.load);
    }
    showLink();
  }
  return { show, toggleLink };
}
