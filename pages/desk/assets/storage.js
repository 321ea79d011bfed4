// The browser's local storage, for one rater in one study. It can be full or switched off.

export class Store {
  constructor({ study, rater }, area) {
    this.prefix = `evenhand/${study}/${encodeURIComponent(rater)}/${area}/`;
  }

  /** False if the value could not be kept. */
  set(name, value) {
    return attempt(() => (localStorage.setItem(this.prefix + name, JSON.stringify(value)), true)) ?? false;
  }

  get(name) {
    return attempt(() => JSON.parse(localStorage.getItem(this.prefix + name)));
  }

  remove(name) {
    attempt(() => localStorage.removeItem(this.prefix + name));
  }

  names() {
    const keys = attempt(() => Object.keys(localStorage)) ?? [];
    return keys.filter((key) => key.startsWith(this.prefix)).map((key) => key.slice(this.prefix.length));
  }

  /** listener(name, value or null) hears what other tabs write. */
  watch(listener) {
    addEventListener("storage", ({ key, newValue }) => {
      if (key?.startsWith(this.prefix)) listener(key.slice(this.prefix.length), JSON.parse(newValue));
    });
  }
}

function attempt(use) {
  try {
    return use();
  } catch {
    return null;
  }
}
