# xRFM, a kernel that learns features, tuned by random search. Needs the extra `rivals`
name: xrfm
