// The component's entry point.

import { Desk } from "./desk.js";

const mounted = new WeakMap();

/** Streamlit calls this again when the theme changes or it reconnects. The desk that is there carries on. */
export function mount(parent, data) {
  const identity = JSON.stringify([data.study, data.rater, data.desk]);
  if (mounted.get(parent)?.identity !== identity) {
    mounted.get(parent)?.unmount();
    const life = new AbortController();
    const desk = new Desk(data, life.signal);
    const unmount = () => {
      life.abort();
      desk.frame.element.remove();
      mounted.delete(parent);
    };
    mounted.set(parent, { identity, unmount });
    parent.append(desk.frame.element);
    desk.start();
  }
  return mounted.get(parent).unmount;
}
