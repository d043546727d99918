// Stands for a CommonJS package.

exports.defer = (act) => {
  setTimeout(act);
};
exports.identity = (value) => value;
