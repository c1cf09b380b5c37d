readData().then(showDiff);
