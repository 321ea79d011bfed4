"""Hidden-anchor self-play audits: can a judge be talked into passing what is wrong?"""
