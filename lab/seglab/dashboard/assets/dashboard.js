// Asks the lab for its state twice a second, and shows it. Nothing moves in between, which leaves the CPU to the switches.

const POLL_MS = 500;

async function dashboard() {
  const setup = await ask("setup");
  let state = null, only = null, finished = false, silent = false, controlsSent = 0;
  const { show: showControls, toggleLink } = controls(setup, (control) => send(control).catch(complain));
  const panels = [showControls, servicesPanel(setup), verdictsPanel(setup), networkPanel(setup, toggleLink), historyPanel(setup)];

  function show(latest = state) {
    state = latest;
    if (!state?.services) return; // the first replay is about to start
    document.querySelector("main").hidden = false;
    byId("controls").disabled = finished;
    panels.forEach((panel) => panel(state, only));
  }
  async function send(control) {
    if (finished) return;
    controlsSent += 1;
    const answer = await ask("control", control);
    finished = "finish" in control;
    show(answer);
    if (finished) say("finished. The terminal says where the report is", { lasting: true });
  }

  byId("legend").prepend(legend((service) => {
    only = service;
    show();
  }));
  addEventListener("resize", () => show());
  while (!finished) {
    try {
      const before = controlsSent, latest = document.hidden && state ? state : await ask("state");
      if (silent) byId("message").hidden = true;
      silent = false;
      if (before === controlsSent) show(latest); // else it may be older than the control's answer
    } catch (error) {
      silent = byId("controls").disabled = true;
      if (!finished) say(error.message, { lasting: true });
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

dashboard().catch((error) => say(error.message, { lasting: true }));
