// Asks for a part of a live page every `data` seconds, once what the user did has been answered.
// Streamlit's own timers ask regardless, with the page that was on screen, and the newest request wins.
// A click can take this long to become a request.
const AFTER_INPUT = 500;

export default function ({ data: seconds, setTriggerValue }) {
  let due = Date.now() + seconds * 1000;
  const ending = new AbortController();
  const postpone = () => (due = Math.max(due, Date.now() + AFTER_INPUT));
  for (const type of ["pointerdown", "click", "keydown", "popstate"]) {
    addEventListener(type, postpone, { capture: true, signal: ending.signal });
  }
  const timer = setInterval(() => {
    if (Date.now() < due || !window.evenhandAtRest?.()) return;
    due = Date.now() + seconds * 1000;
    setTriggerValue("tick", true);
  }, 50);
  return () => {
    clearInterval(timer);
    ending.abort();
  };
}
