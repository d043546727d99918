suffix: "!"
