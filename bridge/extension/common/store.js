// IndexedDB, because content scripts can read `storage.local`, and the token is kept here.

/** @type {Promise<IDBDatabase> | undefined} */
let opened;

function database() {
  opened ??= new Promise((resolve, reject) => {
    const request = indexedDB.open("conductor", 1);
    request.onupgradeneeded = () => request.result.createObjectStore("values");
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
  return opened;
}

/**
 * Resolves once the transaction has committed.
 * @param {IDBTransactionMode} mode
 * @param {(values: IDBObjectStore) => IDBRequest} operate
 * @returns {Promise<any>}
 */
async function transact(mode, operate) {
  const transaction = (await database()).transaction("values", mode);
  const request = operate(transaction.objectStore("values"));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

/** @type {Store} */
export const store = {
  get: (key) => transact("readonly", (values) => values.get(key)),
  put: (key, value) => transact("readwrite", (values) => values.put(value, key)),
  remove: (key) => transact("readwrite", (values) => values.delete(key)),
  list: (prefix) => transact("readonly", (values) => values.getAll(IDBKeyRange.bound(prefix, `${prefix}\uffff`))),
};
